"""From a kernel's source to dataflow graphs and a host program."""
