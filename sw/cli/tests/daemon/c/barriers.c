/* The ways in which applications wait. */
#include <sys/wait.h>

#include "check.h"

enum { CALLS = 5000, POINTS = 16 };

static size_t points = POINTS;
static bool forward = true;
static cf impulse[POINTS] = {{7, 0}}, *in = impulse;

/* Holds the mutex while it submits, and never unlocks it. */
static void *burst(void *unused) {
  BARRIER;
  cf(*frames)[POINTS] = calloc(CALLS, sizeof *frames);
  pthread_mutex_lock(&mutex);
  for (int call = 0; call < CALLS; call++) {
    cf *out = frames[call];
    DASH_FFT_flt_nb(&in, &out, &points, &forward, &barrier);
  }
  AWAIT(CALLS);
  for (int call = 0; call < CALLS; call++) CHECK(NEAR(frames[call][POINTS - 1], 7, 0));
  return unused;
}

/* A barrier whose mutex stays taken must not hold up another. */
static void nested(void) {
  cf frames[2][POINTS], *outer = frames[0], *inner = frames[1];
  BARRIER;
  pthread_mutex_lock(&mutex);
  DASH_FFT_flt_nb(&in, &outer, &points, &forward, &barrier);
  for (int turn = 0; turn < 200; turn++) {
    BARRIER;
    pthread_mutex_lock(&mutex);
    DASH_FFT_flt_nb(&in, &inner, &points, &forward, &barrier);
    AWAIT(1);
  }
  AWAIT(1);
}

static void *submit_for_another(void *barrier) {
  static cf frames[100][POINTS];
  size_t one = 1;
  for (int call = 0; call < 100; call++) {
    cf *out = frames[call];
    DASH_FFT_flt_nb(&in, &out, &points, &forward, barrier);
  }
  /* One that is never scheduled signals too. */
  static cf sum, *out = &sum;
  usleep(10000);
  DASH_BLAS_MADD_flt_nb(&in, &in, &out, &one, &one, barrier);
  return NULL;
}

/* One thread waits for another's calls, and keeps the mutex from them for a while. */
static void across_threads(void) {
  BARRIER;
  pthread_t submitter;
  pthread_mutex_lock(&mutex);
  pthread_create(&submitter, NULL, submit_for_another, &barrier);
  usleep(2000);
  AWAIT(101);
  pthread_mutex_unlock(&mutex);
  pthread_join(submitter, NULL);
}

static pthread_mutex_t own_mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t own_cond = PTHREAD_COND_INITIALIZER;
static int wakings;

static void *wait_for_ever(void *unused) {
  pthread_mutex_lock(&own_mutex);
  for (;; wakings++) pthread_cond_wait(&own_cond, &own_mutex);
  return unused;
}

/* A wait that has nothing to do with a barrier sleeps, and can be cancelled. */
static void unrelated(void) {
  pthread_t waiter;
  void *result;
  pthread_create(&waiter, NULL, wait_for_ever, NULL);
  usleep(20000);
  pthread_cancel(waiter);
  pthread_join(waiter, &result);
  CHECK(result == PTHREAD_CANCELED && wakings == 0);
}

int main(int argc, char **argv) {
  CHECK(argc == 1 && argv[1] == NULL);
  cf frame[POINTS] = {{0, 0}}, *out = frame;
  DASH_FFT_flt_nb(&in, &out, &points, &forward, NULL);
  CHECK(NEAR(frame[3], 7, 0));
  nested();
  across_threads();
  unrelated();

  pthread_t other;
  pthread_create(&other, NULL, burst, NULL);
  burst(NULL);
  pthread_join(other, NULL);

  int status;
  if (fork() == 0) _exit(burst(NULL) != NULL);
  CHECK(wait(&status) > 0 && status == 0);

  /* Nobody waits for this one. */
  BARRIER;
  DASH_FFT_flt_nb(&in, &out, &points, &forward, &barrier);
  return 0;
}
