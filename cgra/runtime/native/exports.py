"""The functions that the support library exports, each without its prefix `cgra_`."""

OWN = """
    start stack stack_mark stack_release copy check check_division place assume launch count
    unreachable note_undefined host_address sample kernel_called kernel_returned position landed
    lend host_reads host_writes computes_floats may_set_errno reads_errno reads_flags sets_flags
    launch_declined count_copies are_apart stage results_needed results_taken host_touches_all
    cut reload resume end_pieces
"""
# Each function of the support library, and the symbols that it stands in for.
REPLACES = {
    "malloc": "malloc _Znwm _Znam _ZnwmRKSt9nothrow_t _ZnamRKSt9nothrow_t",
    "new_aligned": "_ZnwmSt11align_val_t _ZnamSt11align_val_t",
    "aligned_alloc": "aligned_alloc memalign",
    "free": "free _ZdlPv _ZdaPv _ZdlPvm _ZdaPvm _ZdlPvSt11align_val_t _ZdaPvSt11align_val_t "
    "_ZdlPvmSt11align_val_t _ZdaPvmSt11align_val_t",
    "exit_now": "_exit _Exit quick_exit",
    "at_exit": "cgra.__cxa_atexit cgra.__dso_handle",
    "atexit": "cgra.atexit cgra_atexit",
    "on_exit": "on_exit",
    "at_thread_exit": "__cxa_thread_atexit",
    "getdelim": "getdelim __getdelim",
    **{name: f"{name} {name}64" for name in ("fopen", "freopen", "open", "creat", "stat")},
    **{name: name for name in ("calloc", "realloc", "posix_memalign", "strdup", "getline")},
    **{name: name for name in ("exit", "access", "rename", "getpid")},
    "remove": "remove unlink",
    **{name: name for name in ("clock", "time", "gettimeofday", "clock_gettime")},
    "sleep": "sleep usleep nanosleep",
}
