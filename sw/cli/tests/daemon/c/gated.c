/* Adds a mark to the file `started` in -DHOME="FOLDER", and goes on once `gate` is there. */
#include <fcntl.h>

#include "check.h"

int main(void) {
  static cf frame[1024];
  CHECK(write(open(HOME "/started", O_WRONLY | O_CREAT | O_APPEND, 0600), "x", 1) == 1);
  while (access(HOME "/gate", F_OK) != 0) {
#ifndef BUSY
    usleep(10000);
#endif
  }
  for (int call = 0; call < 8; call++) DASH_FFT_flt(frame, frame, 1024, true);
  return 0;
}
