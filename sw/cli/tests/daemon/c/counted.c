/* Submits unlocked and waits just once, which only a barrier with a fourth field allows. */
#include "check.h"

int main(void) {
  static cf frames[20][4096];
  size_t points = 4096;
  bool forward = true;
  uint32_t target = 20;
  pthread_cond_t cond = PTHREAD_COND_INITIALIZER;
  pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
  uint32_t count = 0;
  void *barrier[] = {&cond, &mutex, &count, &target};

  pthread_mutex_lock(&mutex);
  for (uint32_t call = 0; call < target; call++) {
    cf *frame = frames[call];
    DASH_FFT_flt_nb(&frame, &frame, &points, &forward, (cedr_barrier_t *)barrier);
    if (call == 0) {
      /* The first call ends meanwhile, and must not signal. */
      struct timespec soon;
      clock_gettime(CLOCK_REALTIME, &soon);
      soon.tv_sec += soon.tv_nsec >= 900000000;
      soon.tv_nsec = (soon.tv_nsec + 100000000) % 1000000000;
      CHECK(pthread_cond_timedwait(&cond, &mutex, &soon) != 0);
    }
  }
  if (count != target) pthread_cond_wait(&cond, &mutex);
  CHECK(count == target);
  return 0;
}
