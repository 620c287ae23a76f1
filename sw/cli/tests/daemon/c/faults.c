/* An application that makes one call and then does -DFAULT=NAME. */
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

/* It works under CEDR, where a new large block comes from the kernel. */
void trust_malloc(void) {
  enum { BYTES = 128 << 10 };
  for (int block = 0; block < 4; block++) {
    char *volatile bytes = malloc(BYTES);
    for (int at = 0; at < BYTES; at++) CHECK(bytes[at] == 0);
  }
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
  for (int file = 3; file < 20; file++) (void)!write(file, "\xff\xff\xff\xff", 4);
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

/* CEDR's own radar has such a reference. */
void never_defined(void);
void never_called(void) { never_defined(); }

int main(void) {
  instances++;
  DASH_FFT_flt(frame, frame, 1024, true);
  FAULT();
  return 0;
}
