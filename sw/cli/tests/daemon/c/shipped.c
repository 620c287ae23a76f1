/* An application, the library that it needs, and the one that that needs. */
#include "check.h"

int inner(void), outer(void);

#if defined INNER
int inner(void) { return 6; }
#elif defined OUTER
int outer(void) { return 7 * inner(); }
#else
/* Copies data/in to data/copy, and adds to notes. */
int main(void) {
  static cf frame[64];
  DASH_FFT_flt(frame, frame, 64, true);
  FILE *in = fopen("data/in", "r"), *copy = fopen("data/copy", "wx"), *notes = fopen("notes", "a");
  CHECK(in && copy && notes);
  for (int byte; (byte = getc(in)) != EOF;) putc(byte, copy);
  fputs(" and mine", notes);
  printf("the answer is %d\n", outer());
  fputs("a remark\n", stderr);
  /* None of these gives a file a new time. */
  CHECK(system("cp -p data/in kept && ln data/in linked && gzip data/old && mv data/draft final"
               " && printf 'B' | dd of=data/edit conv=notrunc status=none"
               " && touch -r data/in data/edit") == 0);
  CHECK(symlink("in", "data/link") == 0);
  return 0;
}
#endif
