#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "dash.h"

typedef dash_cmplx_flt_type cf;
typedef dash_cmplx_int_type ci;

#define CHECK(condition)                                               \
  do {                                                                 \
    if (!(condition)) {                                                \
      fprintf(stderr, "%s:%d: %s\n", __FILE__, __LINE__, #condition);  \
      exit(9);                                                         \
    }                                                                  \
  } while (0)

#define CI(real, imaginary) ((ci){.re = real, .im = imaginary})
#define NEAR(z, real, imaginary) (fabs((z).re - (real)) < 1e-4 && fabs((z).im - (imaginary)) < 1e-4)
#define EQUAL(z, real, imaginary) ((z).re == (real) && (z).im == (imaginary))

/* Declares `barrier`, with the counter `count`. */
#define BARRIER                                        \
  pthread_cond_t cond = PTHREAD_COND_INITIALIZER;      \
  pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;   \
  uint32_t count = 0;                                  \
  cedr_barrier_t barrier = {.cond = &cond, .mutex = &mutex, .completion_ctr = &count}

#define AWAIT(calls) \
  while (count != (calls)) pthread_cond_wait(&cond, &mutex)
