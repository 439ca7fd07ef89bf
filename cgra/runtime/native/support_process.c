/* The process that a run has to itself. It is forked here and never returns to Python, so it
 * needs none of the locks that the caller's other threads may hold. */
#include <dirent.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/time.h>

enum { STACK_BYTES = 64 << 20 };

static int channel;
static const char *input_folder;
static void (*prepare)(void), (*run)(word *arguments);
static word stack_start;

static void pause_for(enum Event event) {
  char byte = 0;
  control->event = event;
  if (write(channel, &byte, 1) != 1 || read(channel, &byte, 1) != 1) _exit(0);
}

static _Noreturn void stop(enum Event event, word code, word address, word size) {
  control->code = code;
  control->address = address;
  control->size = size;
  pause_for(event);
  _exit(0);
}

/* The timer is for the kernel's own code. A launch has its limit in cycles, and a run that pauses
 * makes no more calls than the checked run, which has ended. */
static int has_progressed(void) {
  static word steps_seen;
  word steps = launches_begun + (control->pauses ? control->returns : 0);
  int progressed = engine_running || steps != steps_seen;
  steps_seen = steps;
  return progressed;
}

static void on_signal(int number, siginfo_t *info, void *context) {
  if (number == SIGPROF && has_progressed()) return;
  if (number == SIGSEGV && info->si_code == SEGV_ACCERR && open_page((word)info->si_addr)) return;
  /* An address that no mapping could have is not reported, and must not pass for null. */
  word address = info->si_code == SI_KERNEL ? -1 : (word)info->si_addr, used = stack_start - address;
  int overflow = number == SIGSEGV && used > STACK_BYTES / 2 && used < STACK_BYTES * 2ull;
  stop(overflow ? STACK_OVERFLOW : SIGNAL, number, address, 0);
}

static void catch_signals(void) {
  static char stack[1 << 17];
  static const int caught[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGABRT, SIGPROF, SIGXFSZ};
  sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = sizeof stack}, 0);
  struct sigaction action = {.sa_sigaction = on_signal, .sa_flags = SA_SIGINFO | SA_ONSTACK | SA_RESTART};
  sigfillset(&action.sa_mask);
  for (int number = 1; number < NSIG; number++) signal(number, SIG_DFL);
  for (word i = 0; i < sizeof caught / sizeof *caught; i++) sigaction(caught[i], &action, 0);
  sigemptyset(&action.sa_mask);
  pthread_sigmask(SIG_SETMASK, &action.sa_mask, 0);
}

static void run_once(void) {
  struct timeval limit = {control->microseconds / 1000000, control->microseconds % 1000000};
  setitimer(ITIMER_PROF, &(struct itimerval){limit, limit}, 0);
  srand(1);
  map_data();
  list_statics();
  reset_environment();
  prepare();
  pause_for(READY);
  narrow_segments();
  run((word *)ARGUMENTS);
  finish(FINISHED, 0);
}

/* Python has cleared the shared memory. A program that is run again keeps no other state. */
static void forget_run(void) {
  forget_objects();
  configured = -1;
  memset(&clocks, 0, sizeof clocks);
  exit_handlers = 0;
  for (int stream = 1; stream <= 2; stream++) ftruncate(stream, lseek(stream, 0, SEEK_SET));
}

/* A thread of its own gives the kernel the same stack whichever thread called us. */
static void *run_kernel(void *unused) {
  stack_start = (word)__builtin_frame_address(0);
  catch_signals();
  on_exit(on_library_exit, 0);
  setrlimit(RLIMIT_FSIZE, &(struct rlimit){control->output_limit, control->output_limit});
  setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
  for (;;) {
    run_once();
    forget_run();
  }
}

static int redirect(int descriptor, const char *path, int flags) {
  return dup2(open(path, flags, 0600), descriptor) == descriptor;
}

static void close_inherited_files(void) {
  DIR *listing = opendir("/proc/self/fd");
  for (struct dirent *entry; listing && (entry = readdir(listing));) {
    int number = atoi(entry->d_name);
    if (number > 2 && number != channel && number != memory_file && number != dirfd(listing)) close(number);
  }
  if (listing) closedir(listing);
}

static _Noreturn void be_child(const char *folder, const char *input) {
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  setpgid(0, 0);
  channel = fcntl(channel, F_DUPFD_CLOEXEC, 3);
  memory_file = fcntl(memory_file, F_DUPFD_CLOEXEC, 3);
  int ready = redirect(0, input, O_RDONLY) && !chdir(folder) &&
              redirect(1, "../stdout", O_WRONLY | O_CREAT) &&
              redirect(2, "../stderr", O_WRONLY | O_CREAT);
  close_inherited_files();
  ready = ready && map_shared(CONTROL, LOOPS_END - CONTROL) &&
          map_shared(TABLE, control->object_limit * sizeof *objects) &&
          map_shared(SEGMENTS, (WORDS + control->object_limit + 1) * sizeof *segment_table);
  char go;
  if (!ready || read(channel, &go, 1) != 1) _exit(1);
  pthread_t thread;
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, STACK_BYTES);
  pthread_attr_setguardsize(&attributes, 1 << 20);
  if (!pthread_create(&thread, &attributes, run_kernel, 0)) pthread_join(thread, 0);
  _exit(1);
}

/* Returns the child's process id. The child waits for a byte on `socket`. */
int cgra_start(int memory, int socket, void *preparer, void *runner, const char *folder,
               const char *inputs, const char *input) {
  sigset_t all, before;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &before);
  fflush(0);
  int child = fork();
  if (!child) {
    memory_file = memory;
    channel = socket;
    prepare = preparer;
    run = runner;
    input_folder = inputs;
    be_child(folder, input);
  }
  if (child > 0) setpgid(child, child);
  pthread_sigmask(SIG_SETMASK, &before, 0);
  return child;
}
