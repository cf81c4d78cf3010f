/* The links from a process to its neighbours, and the rounds of messages that a grid's calls send over them. Private to
 * the runtime.
 *
 * Every call opens with one message each way on each link. Its tag is a hash of what the sender takes the call to be,
 * so a repeated exchange is checked by its own messages: a receiver takes only the tag that it has sent itself. A link
 * whose two tags differ is unsettled, and goes on to further rounds.
 *
 * A refusal spreads by flooding. The process that refuses opens with the refusal instead of data. One that hears of it
 * relays it as its next message on the other links, and posts a receive for whatever answers that. So it may never make
 * another call, and still leaves nobody waiting. */
#ifndef HD_LINKS_H
#define HD_LINKS_H

#include "hd_agreement.h"

#ifdef HD_MPI

enum { HD_DIRECTIONS = 81 /* 3 to the power HD_MAX_GRID_RANK */, HD_MAX_LINKS = HD_DIRECTIONS - 1 };

enum { HD_TAG_FILE, HD_TAG_REFUSAL, HD_TAG_RELAY, HD_TAG_UNKEYED, HD_TAG_FURTHER, HD_TAG_FIRST_HASH };

/* A message, as MPI takes it. */
typedef struct hd_parcel {
  void *start;
  int count;
  MPI_Datatype type;
} hd_parcel;

typedef struct hd_link {
  int process;
  size_t longest; /* the most bytes that the neighbour may send in one message; the caller raises it */

  /* The caller sets these before a round. */
  hd_parcel out, in;
  uint64_t key; /* stands for the contents of the opening, both ways; 0 if they are yet to be settled */

  bool unsettled;
  bool closed;  /* both ends know that the call has failed */
  bool offered; /* a message has been seen and not taken */
  MPI_Status offer;
  int tag;
  MPI_Request send, receive;
  hd_terms heard;

  bool relayed;
  MPI_Request relay[2]; /* the receive into `sink`, and the send */
  void *sink;
} hd_link;

typedef struct hd_links {
  MPI_Comm comm;
  int process, count;
  int diameter; /* the most links between any two processes */
  int hashes;   /* how many tags there are for them */
  int error;    /* MPI's first, after which every call fails */
  int64_t call; /* how many have opened */
  int unsettled;

  bool failed;
  hd_refusal refusal;
  int64_t reported; /* the latest call whose refusal has been reported and relayed */
  hd_link link[HD_MAX_LINKS];
} hd_links;

static inline hd_parcel hd_bytes_parcel(void *start, size_t bytes) { return (hd_parcel){start, (int)bytes, MPI_BYTE}; }

void hd_links_init(hd_links *links, MPI_Comm comm, int diameter);
/* The number of the link to a process, which is added if it is new. */
int hd_links_add(hd_links *links, int process);

/* After a failure of any of these, the call is over, and has nothing in flight. */

/* Opens a call by sending each `out`. What answers it on a settled link is left on offer or, with `receives`, taken
 * into `in`. Where a link is unsettled, the two ends have then compared their terms. */
hd_status hd_links_open(hd_links *links, const hd_vote *vote, bool receives);
/* A further round on the unsettled links: sends each `out`, unless the vote has failed since. */
hd_status hd_links_offer(hd_links *links, const hd_vote *vote);
/* The same, and also receives each `in`. */
hd_status hd_links_swap(hd_links *links, const hd_vote *vote);
/* Starts to receive what is on offer into each `in`. Gives two requests for each link. */
void hd_links_accept(hd_links *links, MPI_Request requests[]);
hd_status hd_links_wait(hd_links *links, MPI_Request requests[]);
/* Tells the neighbours that this process has failed after the rounds of the call. */
hd_status hd_links_abandon(hd_links *links, const hd_vote *vote);

/* A call that succeeds on every process or on none, and so makes it safe to use MPI's collectives. */
hd_status hd_links_meet(hd_links *links, const char *operation);
/* Refuses the neighbours' calls until every process has come here. */
void hd_links_close(hd_links *links);

#endif

#endif
