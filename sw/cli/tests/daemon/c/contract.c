/* Every function, blocking, or with -DTWINS through its non-blocking twin. */
#include "check.h"

#ifdef TWINS
#define CELL(value) &(__typeof__(((void)0, value))){value}
#define TWIN(function, ...)                \
  do {                                     \
    BARRIER;                               \
    pthread_mutex_lock(&mutex);            \
    function##_nb(__VA_ARGS__, &barrier);  \
    AWAIT(1);                              \
    pthread_mutex_unlock(&mutex);          \
  } while (0)
#else
#define CELL(value) value
#define TWIN(function, ...) function(__VA_ARGS__)
#endif

#define N(size) CELL((size_t)(size))
#define FLAG(flag) CELL((bool)(flag))
#define FFT(type, in, out, n, forward) TWIN(DASH_FFT_##type, CELL(in), CELL(out), N(n), FLAG(forward))
#define ZIP(type, a, b, out, n, op) \
  TWIN(DASH_ZIP_##type, CELL(a), CELL(b), CELL(out), N(n), CELL((zip_op_t)(op)))
#define GEMM(type, a, b, out, m, k, n) \
  TWIN(DASH_GEMM_##type, CELL(a), CELL(b), CELL(out), N(m), N(k), N(n))

static void transforms(void) {
  cf in[4] = {{1, 0}, {2, 0}, {3, 0}, {4, 0}}, out[4];
  FFT(flt, in, out, 4, true);
  CHECK(NEAR(out[0], 10, 0) && NEAR(out[1], -2, 2) && NEAR(out[3], -2, -2) && EQUAL(in[1], 2, 0));
  FFT(flt, in, in, 4, false);
  CHECK(NEAR(in[0], 2.5, 0) && NEAR(in[1], -.5, -.5) && NEAR(in[3], -.5, .5));
  FFT(flt, in, out, 1, true);
  FFT(flt, (cf *)NULL, out, 0, true);
  CHECK(NEAR(out[0], 2.5, 0) && NEAR(out[1], -2, 2));

  /* One length that an accelerator takes and one that it does not, several times so that each unit
   * has a turn, and with the output overlapping the input. */
  for (int turn = 0; turn < 12; turn++) {
    int n = turn < 6 ? 256 : 100;
    cf tone[257];
    for (int i = 0; i < n; i++) tone[i] = (cf){cos(6 * M_PI * i / n) / n, sin(6 * M_PI * i / n) / n};
    FFT(flt, tone, tone + 1, n, true);
    for (int i = 0; i < n; i++) CHECK(NEAR(tone[i + 1], i == 3, 0));
  }

  ci whole[64] = {CI(30000, -7), CI(30000, 0)}, spectrum[64];
  FFT(int, whole, spectrum, 2, true);
  CHECK(EQUAL(spectrum[0], -5536, -7) && EQUAL(spectrum[1], 0, -7));
  whole[1] = CI(0, 0);
  for (int turn = 0; turn < 6; turn++) {
    FFT(int, whole, spectrum, 64, false);
    for (int i = 0; i < 64; i++) CHECK(EQUAL(spectrum[i], 468, 0));
  }
}

static void elements(void) {
  cf a[2] = {{1, 2}, {3e20f, 0}}, b[2] = {{3, -4}, {1e20f, 0}}, out[2];
  static const cf expected[] = {{4, -2}, {-2, 6}, {11, 2}, {-.2f, .4f}};
  for (int op = 0; op < 8; op++) {
    ZIP(flt, a, b, out, 2, op % 4);
    CHECK(NEAR(out[0], expected[op % 4].re, expected[op % 4].im));
  }
  CHECK(NEAR(out[1], 3, 0));
  ZIP(flt, a, b, out, 1, 4);
  ZIP(flt, a, b, out, 0, ZIP_ADD);
  CHECK(NEAR(out[0], -.2, .4));
  ZIP(flt, a, a, a, 1, ZIP_MULT);
  CHECK(EQUAL(a[0], -3, 4));
  b[0] = (cf){0, 0};
  ZIP(flt, a, b, out, 1, ZIP_DIV);
  CHECK(isnan(out[0].re));

  /* Long operands that are the output itself, and then just behind it. */
  static cf ramp[3001];
  for (int i = 0; i < 3001; i++) ramp[i] = (cf){i, 0};
  ZIP(flt, ramp, ramp, ramp, 3001, ZIP_ADD);
  ZIP(flt, ramp, ramp + 1, ramp + 1, 3000, ZIP_ADD);
  for (int i = 1; i < 3001; i++) CHECK(EQUAL(ramp[i], 4 * i - 2, 0));

  ci p[4] = {CI(300, 0), CI(-7, 9), CI(5, 5), CI(-32768, -32768)}, r[4];
  ci q[4] = {CI(300, 1), CI(2, 0), CI(0, 0), CI(-32768, -32768)};
  ZIP(int, p, q, r, 4, ZIP_MULT);
  CHECK(EQUAL(r[0], 24464, 300));
  ZIP(int, p, q, r, 4, ZIP_DIV);
  CHECK(EQUAL(r[1], -3, 4) && EQUAL(r[2], 0, 0) && EQUAL(r[3], 1, 0));
  ZIP(int, p, q, r, 4, ZIP_SUB);
  ZIP(int, r, q, r, 4, ZIP_ADD);
  CHECK(!memcmp(p, r, sizeof p));
}

static void products(void) {
  enum { M = 3, K = 5, COLUMNS = 4 };
  cf a[M * K], b[K * COLUMNS], c[M * COLUMNS];
  ci p[M * K], q[K * COLUMNS], r[M * COLUMNS];
  for (int i = 0; i < M * K; i++) a[i] = (cf){i - 4, 2 - i}, p[i] = CI(999 * a[i].re, 999 * a[i].im);
  for (int i = 0; i < K * COLUMNS; i++) b[i] = (cf){i % 7, i - 9}, q[i] = CI(b[i].re, b[i].im);
  for (int turn = 0; turn < 12; turn++) {
    if (turn <= 6) GEMM(flt, a, b, c, M, K, COLUMNS);
    if (turn == 0 || turn > 6) GEMM(int, p, q, r, M, K, COLUMNS);
    for (int i = 0; i < M * COLUMNS; i++) {
      int re = 0, im = 0;
      for (int k = 0; k < K; k++) {
        cf x = a[i / COLUMNS * K + k], y = b[k * COLUMNS + i % COLUMNS];
        re += x.re * y.re - x.im * y.im, im += x.re * y.im + x.im * y.re;
      }
      CHECK(NEAR(c[i], re, im) && EQUAL(r[i], (short)(999 * re), (short)(999 * im)));
    }
  }
  GEMM(flt, a, b, c, M, 0, COLUMNS);
  GEMM(int, p, q, r, M, 0, COLUMNS);
  CHECK(EQUAL(c[11], 0, 0) && EQUAL(r[11], 0, 0));
}

#define MATRICES(type, element)                                                        \
  do {                                                                                 \
    element a[6], sum[6], turned[6];                                                   \
    for (int i = 0; i < 6; i++) a[i].re = i, a[i].im = 10 * i;                         \
    TWIN(DASH_BLAS_MADD_##type, CELL(a), CELL(a), CELL(sum), N(2), N(3));              \
    CHECK(EQUAL(sum[5], 10, 100));                                                     \
    TWIN(DASH_BLAS_MSUB_##type, CELL(a), CELL(sum), CELL(sum), N(2), N(3));            \
    CHECK(EQUAL(sum[5], -5, -50));                                                     \
    TWIN(DASH_BLAS_TRANSPOSE_##type, CELL(a), CELL(turned), N(2), N(3), FLAG(true));   \
    CHECK(EQUAL(turned[1], 3, -30) && EQUAL(turned[4], 2, -20));                       \
    TWIN(DASH_BLAS_TRANSPOSE_##type, CELL(a), CELL(a), N(2), N(3), FLAG(false));       \
    CHECK(EQUAL(a[1], 3, 30) && EQUAL(a[4], 2, 20));                                   \
  } while (0)

static void decisions(void) {
  cf symbols[4] = {{0, 0}, {-1, 1}, {1, -1}, {.6f, .7f}};
  float bits[4];
  int points[4];
  TWIN(DASH_BPSK_flt, CELL(symbols), CELL(bits), N(4));
  CHECK(bits[0] == -1 && bits[1] == -1 && bits[2] == 1);
  TWIN(DASH_QAM16_flt, CELL(symbols), CELL(points), N(4));
  CHECK(points[0] == 5 && points[1] == 3 && points[2] == 12 && points[3] == 11);
}

static void correlations(void) {
  float line[4] = {1, 2, 3, 1000}, taps[3] = {1, 10, 100}, sums[3] = {.5f, 0, 0};
  TWIN(DASH_CONV_1D_flt, CELL(line), CELL(3), CELL(taps), CELL(3), CELL(sums));
  CHECK(sums[0] == 210.5f && sums[1] == 321 && sums[2] == 32);

  short image[6] = {1, 2, 3, 30000, -5, -30000}, out[6];
  float mask[9] = {0, 0, 0, 0, 1.5f, 0, 0, 0, 0}, corner[4] = {1, 0, 0, 0};
  TWIN(DASH_CONV_2D_int, CELL(image), CELL(2), CELL(3), CELL(mask), CELL(3), CELL(out));
  CHECK(out[0] == 1 && out[3] == CONV_2D_MAX && out[4] == -7 && out[5] == CONV_2D_MIN);
  TWIN(DASH_CONV_2D_int, CELL(image), CELL(2), CELL(3), CELL(corner), CELL(2), CELL(out));
  CHECK(out[2] == 0 && out[3] == 0 && out[4] == 1 && out[5] == 2);

  float plane[4] = {1, -3, 5, 40000};
  TWIN(DASH_CONV_2D_flt, CELL(plane), CELL(2), CELL(2), CELL(mask), CELL(3), CELL(plane));
  CHECK(plane[0] == 1.5f && plane[1] == -4.5f && plane[3] == 60000);
}

int main(void) {
  transforms();
  elements();
  products();
  MATRICES(flt, cf);
  MATRICES(int, ci);
  decisions();
  correlations();
  puts("the contract holds");
  return 0;
}
