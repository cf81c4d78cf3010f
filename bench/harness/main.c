/* The program of one family of rows. It is compiled with -DFAMILY=NAME, and calls NAME_rows(). */
#include "row.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define ROWS_OF(family) JOINED(family, _rows)
#define JOINED(a, b) a##b
#define NAME_OF(family) QUOTED(family)
#define QUOTED(word) #word

void ROWS_OF(FAMILY)(void);

int main(int argc, char **argv) {
  const char *filter = "", *results = NULL;
  double seconds = BY_DEVICE(0.3, 0.02);
  bool understood = true;
  for (int option; (option = getopt(argc, argv, "ar:o:s:")) != -1;) {
    if (option == 'a')
      with_peers = false;
    else if (option == 'r')
      filter = optarg;
    else if (option == 'o')
      results = optarg;
    else if (option == 's')
      seconds = strtod(optarg, NULL);
    else
      understood = false;
  }
  if (!understood || optind < argc || !(seconds > 0)) {
    fprintf(stderr, "usage: %s [-a(lone)] [-r WORD,WORD] [-o RESULTS.jsonl] [-s SECONDS_PER_ROW]\n", argv[0]);
    return 2;
  }
  rows_open(NAME_OF(FAMILY), filter, results, seconds);
  ROWS_OF(FAMILY)();
  return rows_close();
}
