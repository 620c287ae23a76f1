/* Fails if the text that is -DREVERSED is anywhere in its memory. */
#include "check.h"

int main(void) {
  static const char reversed[] = REVERSED;
  const size_t length = sizeof reversed - 1;
  FILE *maps = fopen("/proc/self/maps", "r");
  char line[512], mode[5], *start, *end;
  while (fgets(line, sizeof line, maps)) {
    if (sscanf(line, "%p-%p %4s", &start, &end, mode) != 3 || strcmp(mode, "rw-p")) continue;
    for (; start + length <= end; start++) {
      size_t same = 0;
      while (same < length && start[same] == reversed[length - 1 - same]) same++;
      CHECK(same < length);
    }
  }
  return 0;
}
