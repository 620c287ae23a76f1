/* An application that makes one call and then does -DFAULT=NAME. It does -DFIRST=NAME before that
 * call, and -DCONSTRUCTOR=NAME as it is loaded. */
#include <signal.h>

#include "check.h"

static cf frame[1024];
static int instances;

void none(void) { CHECK(instances == 1); }
void quit(void) { exit(3); }
void crash(void) { raise(SIGSEGV); }
void crash_in_call(void) { DASH_FFT_flt((cf *)8, frame, 1024, true); }
void null_array(void) { DASH_FFT_flt(frame, NULL, 1024, true); }
void negative_size(void) { DASH_CONV_1D_flt(&frame->re, -1, &frame->re, 1, &frame->im); }
void absurd_size(void) { DASH_GEMM_flt(frame, frame, frame, (size_t)-1, 2, 2); }
void spin(void) { for (volatile int turn = 0;; turn = !turn) {} }
void sleep_for_ever(void) { pause(); }

/* CEDR's radar does this. */
void trust_malloc(void) {
  for (size_t size = 2 << 10; size <= 256 << 10; size *= 2) {
    char *volatile bytes = malloc(size);
    for (size_t at = 0; at < size; at++) CHECK(bytes[at] == 0);
  }
}

static void last_calls(void) {
  BARRIER;
  cf pair[2] = {{1, 0}, {2, 0}}, *both = pair;
  size_t points = 2;
  bool forward = true;
  DASH_FFT_flt(pair, pair, 2, true);
  pthread_mutex_lock(&mutex);
  DASH_FFT_flt_nb(&both, &both, &points, &forward, &barrier);
  AWAIT(1);
  printf("the last calls give %g and %g\n", pair[0].re, pair[1].re);
}

void call_at_exit(void) { atexit(last_calls); }

static void *outlive_main(void *unused) {
  usleep(50000);
  last_calls();
  return unused;
}

void leave_a_thread(void) {
  pthread_t thread;
  pthread_create(&thread, NULL, outlive_main, NULL);
  pthread_exit(NULL);
}

void call_for_ever(void) {
  for (;;) {
    BARRIER;
    cf *in = frame, *out = malloc(sizeof frame);
    size_t points = 1024;
    bool forward = true;
    pthread_mutex_lock(&mutex);
    for (int call = 0; call < 4; call++) DASH_FFT_flt_nb(&in, &out, &points, &forward, &barrier);
    AWAIT(4);
    free(out);
    usleep(100);
  }
}

void babble(void) {
  for (int file = 3; file < 20; file++) (void)!write(file, "\xff\xff\xff\xff\xff\xff\xff\xff", 8);
  pause();
}

/* Overwrites all that it shares with the daemon and the other instances. */
void scribble(void) {
  FILE *maps = fopen("/proc/self/maps", "r");
  char line[512], *start, *end;
  while (fgets(line, sizeof line, maps))
    if (strstr(line, "memfd:ferrogate") && sscanf(line, "%p-%p", &start, &end) == 2)
      memset(start, 0xfe, end - start);
  abort();
}

static void *set_flag(void *flag) {
  usleep(50000);
  *(volatile int *)flag = 1;
  return pause(), NULL;
}

static volatile int flag;
void start_a_thread(void) { pthread_create(&(pthread_t){0}, NULL, set_flag, (void *)&flag); }
void await_that_thread(void) { while (!flag) usleep(1000); }

#ifdef CONSTRUCTOR
__attribute__((constructor)) static void construct(void) { CONSTRUCTOR(); }
#endif

/* CEDR's own radar has such a reference. */
void never_defined(void);
void never_called(void) { never_defined(); }

int main(void) {
#ifdef FIRST
  FIRST();
#endif
  instances++;
  DASH_FFT_flt(frame, frame, 1024, true);
  FAULT();
  return 0;
}
