"""What an event costs in energy, and a resource in area. docs/simulator.md has their sources."""

from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field

Amount = Annotated[float, Field(ge=0, allow_inf_nan=False)]


class Energy(BaseModel):
    """Picojoules per event on 32 bits. `ops` prices single ops by name, at any width.

    Unless it is stated, the price of a word of `memory` or `main_memory` follows from its size.
    """

    model_config = ConfigDict(frozen=True, extra="forbid")

    int: Amount = 0.1
    mul: Amount = 3.1
    div: Amount = 3.2
    float_add: Amount = 0.9
    float_mul: Amount = 3.7
    float_other: Amount = 26.3
    memory: Amount | None = None
    main_memory: Amount | None = None
    dma: Amount = 1.0
    configure: Amount = 12.0
    register_access: Amount = 0.1
    link: Amount = 0.2
    context: Amount = 1.0
    pe_cycle: Amount = 0.5
    ops: dict[str, Amount] = {}


class Area(BaseModel):
    """Two-input NAND gates per resource on 32 bits. `ops` prices single ops, at any width.

    A class's price is that of a unit with all its ops.
    """

    model_config = ConfigDict(frozen=True, extra="forbid")

    int: Amount = 11900.0
    mul: Amount = 12000.0
    wide_mul: Amount = 12500.0
    div: Amount = 15100.0
    float: Amount = 20000.0
    packed: Amount = 7200.0
    packed_mul: Amount = 14000.0
    custom: Amount = 3000.0
    memory: Amount = 470.0
    generator_level: Amount = 1400.0
    control: Amount = 880.0
    flip_flops: Amount = 193.0
    mux_input: Amount = 66.0
    sram_word: Amount = 16.0
    ops: dict[str, Amount] = {}
