/* What programs of CEDR's hcw-2024 branch count on. With -DNO_FLAG, only what needs no flag. */
#include "check.h"

/* Submits unlocked, and then waits just once. */
static void wait_once(void) {
  static cf frames[16][1 << 15];
  size_t points = 1 << 15;
  bool forward = true;
  pthread_cond_t cond = PTHREAD_COND_INITIALIZER;
  pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
  uint32_t count = 0, target = 16;
  void *barrier[] = {&cond, &mutex, &count, &target};
  for (uint32_t call = 0; call < target; call++) {
    cf *frame = frames[call];
    DASH_FFT_flt_nb(&frame, &frame, &points, &forward, (cedr_barrier_t *)barrier);
  }
  pthread_mutex_lock(&mutex);
  if (count != target) pthread_cond_wait(&cond, &mutex);
  CHECK(count == target);
  pthread_mutex_unlock(&mutex);
}

int main(void) {
  for (int turn = 0; turn < 5; turn++) wait_once();
#ifndef NO_FLAG
  float line[3] = {1, -2, 30000}, taps[3] = {1, 10, 100}, sums[3] = {5, 5, 5}, gain = 1.5f;
  DASH_CONV_1D_flt(line, 2, taps, 3, sums);
  CHECK(sums[0] == -190 && sums[1] == -19);
  DASH_CONV_2D_flt(line, 1, 3, &gain, 1, sums);
  CHECK(sums[0] == 1.5f && sums[1] == 0 && sums[2] == 32767);
  dash_re_int16_type image[3] = {1, -2, 30000};
  DASH_CONV_2D_int(image, 1, 3, &gain, 1, image);
  CHECK(image[0] == 1 && image[1] == 0 && image[2] == 32767);
#endif
  return 0;
}
