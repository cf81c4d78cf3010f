/* Runs the rounds of messages between neighbours, and spreads refusals. hd_links.h describes the protocol. */
#include "hd_links.h"

#ifdef HD_MPI

#include <sched.h>
#include <stdlib.h>

/* After this many looks for a message, its sender may be waiting for this very core. */
enum { POLLS_BEFORE_YIELDING = 1000 };
/* While a receive is posted, any other message is unlikely, and is looked for less often. */
enum { POLLS_FOR_EACH_PROBE = 64 };

HD_COLD void hd_links_init(hd_links *links, MPI_Comm comm, int diameter) {
  int *highest_tag, found;
  MPI_Comm_get_attr(MPI_COMM_WORLD, MPI_TAG_UB, (void *)&highest_tag, &found);
  links->hashes = (found ? *highest_tag : INT16_MAX) - HD_TAG_FIRST_HASH;
  links->comm = comm;
  links->diameter = diameter;
  MPI_Comm_rank(comm, &links->process);
}

HD_COLD int hd_links_add(hd_links *links, int process) {
  for (int k = 0; k < links->count; k++)
    if (links->link[k].process == process) return k;
  links->link[links->count] = (hd_link){
      .process = process, .longest = sizeof(hd_refusal), .send = MPI_REQUEST_NULL, .receive = MPI_REQUEST_NULL};
  return links->count++;
}

static bool mpi_works(hd_links *links, int error) {
  if (links->error == MPI_SUCCESS) links->error = error;
  return links->error == MPI_SUCCESS;
}

/* Of several refusals, everyone keeps the latest, from the lowest process. */
static HD_COLD void adopt_refusal(hd_links *links, const hd_refusal *refusal) {
  const hd_refusal *kept = &links->refusal;
  if (!links->failed || refusal->call > kept->call || (refusal->call == kept->call && refusal->process < kept->process))
    links->refusal = *refusal;
  links->failed = true;
}

static HD_COLD void refuse_call(hd_links *links, hd_refusal refusal) {
  refusal.call = links->call;
  adopt_refusal(links, &refusal);
}

static void send_parcel(hd_links *links, hd_link *link, hd_parcel parcel, int tag) {
  link->tag = tag;
  mpi_works(links, MPI_Isend(parcel.start, parcel.count, parcel.type, link->process, tag, links->comm, &link->send));
}

static void finish_send(hd_links *links, hd_link *link) {
  MPI_Status outcome;
  mpi_works(links, MPI_Waitall(1, &link->send, &outcome));
}

static int take_offer(hd_links *links, hd_link *link, hd_parcel into) {
  link->offered = false;
  return MPI_Recv(into.start, into.count, into.type, link->process, link->offer.MPI_TAG, links->comm,
                  MPI_STATUS_IGNORE);
}

/* With no memory the message is truncated, which disposes of it too. */
static HD_COLD void discard_offer(hd_links *links, hd_link *link) {
  if (!link->offered) return;
  int bytes;
  MPI_Get_count(&link->offer, MPI_BYTE, &bytes);
  void *sink = malloc((size_t)bytes + 1);
  take_offer(links, link, hd_bytes_parcel(sink, sink ? (size_t)bytes : 0));
  free(sink);
}

/* Fails if the receive has been matched after all, in which case it is now complete. */
static HD_COLD bool withdraw_receive(hd_links *links, hd_link *link) {
  MPI_Status outcome;
  int cancelled = 0;
  if (mpi_works(links, MPI_Cancel(&link->receive)) && mpi_works(links, MPI_Waitall(1, &link->receive, &outcome)))
    MPI_Test_cancelled(&outcome, &cancelled);
  return cancelled;
}

/* Waits for the link's next message, and says whether it is on offer. If not, the posted receive has taken it. */
static bool poll_link(hd_links *links, hd_link *link) {
  const bool posted = link->receive != MPI_REQUEST_NULL;
  for (int64_t polls = 1;; polls++) {
    int taken = 0, found = 0;
    if (posted && (!mpi_works(links, MPI_Test(&link->receive, &taken, MPI_STATUS_IGNORE)) || taken)) return false;
    if (!posted || polls % POLLS_FOR_EACH_PROBE == 0)
      if (!mpi_works(links, MPI_Iprobe(link->process, MPI_ANY_TAG, links->comm, &found, &link->offer))) return false;
    if (found) return !posted || withdraw_receive(links, link);
    if (polls > POLLS_BEFORE_YIELDING) sched_yield();
  }
}

/* A refusal is taken at once, and anything else is left on offer. */
static void await_offer(hd_links *links, hd_link *link) {
  link->offered = poll_link(links, link);
  if (!link->offered) return;
  if (link->offer.MPI_TAG != HD_TAG_REFUSAL && link->offer.MPI_TAG != HD_TAG_RELAY) return;
  hd_refusal refusal;
  if (mpi_works(links, take_offer(links, link, hd_bytes_parcel(&refusal, sizeof refusal))))
    adopt_refusal(links, &refusal);
  link->closed = true;
}

static HD_COLD void relay_refusal(hd_links *links, hd_link *link) {
  link->sink = malloc(link->longest);
  link->relayed = true;
  mpi_works(links, MPI_Irecv(link->sink, link->sink ? (int)link->longest : 0, MPI_BYTE, link->process, MPI_ANY_TAG,
                             links->comm, &link->relay[0]));
  mpi_works(links, MPI_Isend(&links->refusal, sizeof links->refusal, MPI_BYTE, link->process, HD_TAG_RELAY, links->comm,
                             &link->relay[1]));
}

/* Sees what answered a relay. If it was the neighbour's opening of this call, the relay has failed the call there. */
static HD_COLD void collect_answer(hd_links *links, hd_link *link) {
  MPI_Status outcomes[2];
  MPI_Waitall(2, link->relay, outcomes);
  free(link->sink);
  link->sink = NULL;
  link->relayed = false;
  link->closed = outcomes[0].MPI_TAG != HD_TAG_RELAY && outcomes[0].MPI_TAG != HD_TAG_FURTHER;
  links->failed |= link->closed;
}

/* Ends a call that has failed. A refusal that has passed here before goes only to those who wait for a further round,
 * so the flood ebbs. */
static HD_COLD void wind_up(hd_links *links) {
  const bool is_news = links->refusal.call > links->reported;
  if (is_news) links->reported = links->refusal.call;
  for (hd_link *link = links->link; link < links->link + links->count; link++) {
    discard_offer(links, link);
    if (!link->closed && (is_news || link->unsettled)) relay_refusal(links, link);
  }
  for (hd_link *link = links->link; link < links->link + links->count; link++) finish_send(links, link);
}

/* Whether the call goes on after a round. */
static bool survives(hd_links *links) {
  if (links->error != MPI_SUCCESS) return false;
  if (links->failed) wind_up(links);
  return !links->failed;
}

static HD_COLD hd_status report_failure(const hd_links *links, const char *operation) {
  if (links->error != MPI_SUCCESS)
    return hd_fail_within(hd_mpi_status(links->error, "reach a neighbour"), "%s", operation);
  if (links->refusal.call == links->call) return hd_refusal_report(&links->refusal, operation);
  return hd_fail_within(hd_refusal_report(&links->refusal, "an earlier call was refused"), "%s", operation);
}

/* The count of calls keeps a neighbour that has refused this one, and gone on, from matching it with the next. */
static int opening_tag(const hd_links *links, hd_terms terms, uint64_t key) {
  if (key == 0) return HD_TAG_UNKEYED;
  const uint64_t words[] = {terms.operation, terms.arguments, key, (uint64_t)links->call};
  uint64_t hash = 0;
  for (int k = 0; k < 4; k++) hash = (hash ^ hash >> 32 ^ words[k]) * 0x9e3779b97f4a7c15U;
  return HD_TAG_FIRST_HASH + (int)((hash >> 32) * (uint64_t)links->hashes >> 32);
}

static void send_opening(hd_links *links, hd_link *link, hd_terms terms, bool receives) {
  const hd_parcel in = link->in;
  const int tag = opening_tag(links, terms, link->key);
  if (receives && tag != HD_TAG_UNKEYED)
    mpi_works(links, MPI_Irecv(in.start, in.count, in.type, link->process, tag, links->comm, &link->receive));
  send_parcel(links, link, link->out, tag);
}

static bool opening_round(hd_links *links, const hd_vote *vote, hd_terms terms, bool receives) {
  hd_link *const end = links->link + links->count;
  if (links->error != MPI_SUCCESS) return false;
  links->call++;
  links->failed = false;
  links->unsettled = 0;
  for (hd_link *link = links->link; link < end; link++) {
    link->closed = link->unsettled = false;
    if (link->relayed) collect_answer(links, link);
  }
  if (vote->status != HD_OK) {
    hd_refusal own = hd_refusal_here(links->process, vote->status);
    own.call = vote->is_echo ? links->reported : links->call;
    adopt_refusal(links, &own);
  }

  hd_refusal sent; /* a copy, since a neighbour's refusal may replace this one while it travels */
  const bool refuses = links->failed;
  if (refuses) sent = links->refusal;
  for (hd_link *link = links->link; link < end; link++) {
    if (!refuses)
      send_opening(links, link, terms, receives);
    else if (!link->closed)
      send_parcel(links, link, hd_bytes_parcel(&sent, sizeof sent), HD_TAG_REFUSAL);
  }
  for (hd_link *link = links->link; link < end; link++) {
    if (!link->closed) await_offer(links, link);
    link->closed |= refuses;
    link->unsettled = link->offered && (link->tag == HD_TAG_UNKEYED || link->offer.MPI_TAG != link->tag);
    links->unsettled += link->unsettled;
  }
  return survives(links);
}

static HD_COLD bool further_round(hd_links *links, hd_status status, bool receives) {
  hd_link *const end = links->link + links->count;
  if (status != HD_OK) refuse_call(links, hd_refusal_here(links->process, status));
  if (!survives(links)) return false;
  for (hd_link *link = links->link; link < end; link++)
    if (link->unsettled) send_parcel(links, link, link->out, HD_TAG_FURTHER);
  for (hd_link *link = links->link; link < end; link++) {
    if (link->unsettled) await_offer(links, link);
    if (link->unsettled && link->offered && receives) mpi_works(links, take_offer(links, link, link->in));
  }
  for (hd_link *link = links->link; link < end && receives; link++)
    if (link->unsettled) finish_send(links, link);
  return survives(links);
}

/* Drops the openings of the unsettled links, and sees whether their two ends mean the same call. */
static HD_COLD bool compare_terms(hd_links *links, const hd_vote *vote, hd_terms terms) {
  hd_link *const end = links->link + links->count;
  for (hd_link *link = links->link; link < end; link++)
    if (link->unsettled) discard_offer(links, link);
  for (hd_link *link = links->link; link < end; link++) {
    if (!link->unsettled) continue;
    finish_send(links, link);
    link->out = hd_bytes_parcel(&terms, sizeof terms);
    link->in = hd_bytes_parcel(&link->heard, sizeof link->heard);
  }
  if (!further_round(links, HD_OK, true)) return false;
  for (hd_link *link = links->link; link < end; link++) {
    if (!link->unsettled) continue;
    const bool other_operation = link->heard.operation != terms.operation;
    link->closed = other_operation || link->heard.arguments != terms.arguments;
    if (link->closed) refuse_call(links, hd_refusal_between(vote, other_operation));
  }
  return survives(links);
}

static bool open_call(hd_links *links, const hd_vote *vote, bool receives) {
  const hd_terms terms = hd_terms_of(vote);
  return opening_round(links, vote, terms, receives) && (links->unsettled == 0 || compare_terms(links, vote, terms));
}

hd_status hd_links_open(hd_links *links, const hd_vote *vote, bool receives) {
  return open_call(links, vote, receives) ? HD_OK : report_failure(links, vote->operation);
}

HD_COLD hd_status hd_links_offer(hd_links *links, const hd_vote *vote) {
  return further_round(links, vote->status, false) ? HD_OK : report_failure(links, vote->operation);
}

HD_COLD hd_status hd_links_swap(hd_links *links, const hd_vote *vote) {
  return further_round(links, vote->status, true) ? HD_OK : report_failure(links, vote->operation);
}

void hd_links_accept(hd_links *links, MPI_Request requests[]) {
  for (hd_link *link = links->link; link < links->link + links->count; link++, requests += 2) {
    const hd_parcel in = link->in;
    requests[0] = link->send;
    requests[1] = link->send = MPI_REQUEST_NULL;
    link->unsettled = false;
    if (!link->offered) continue;
    link->offered = false;
    mpi_works(links,
              MPI_Irecv(in.start, in.count, in.type, link->process, link->offer.MPI_TAG, links->comm, &requests[1]));
  }
}

hd_status hd_links_wait(hd_links *links, MPI_Request requests[]) {
  MPI_Status outcomes[2 * HD_MAX_LINKS];
  mpi_works(links, MPI_Waitall(2 * links->count, requests, outcomes));
  return hd_mpi_status(links->error, "reach a neighbour");
}

HD_COLD hd_status hd_links_abandon(hd_links *links, const hd_vote *vote) {
  refuse_call(links, hd_refusal_here(links->process, vote->status));
  survives(links);
  return report_failure(links, vote->operation);
}

/* Only the first two rounds can start a refusal, and the rest give it time to reach everyone. */
static HD_COLD bool meet_everyone(hd_links *links, const char *operation) {
  hd_link *const end = links->link + links->count;
  for (hd_link *link = links->link; link < end; link++) {
    link->out = hd_bytes_parcel(NULL, 0);
    link->key = 0;
  }
  bool going = open_call(links, &(hd_vote){.operation = operation}, false);
  for (hd_link *link = links->link; link < end; link++) link->out = link->in = hd_bytes_parcel(NULL, 0);
  for (int round = 0; going && round < links->diameter; round++) going = further_round(links, HD_OK, true);
  return going;
}

HD_COLD hd_status hd_links_meet(hd_links *links, const char *operation) {
  return meet_everyone(links, operation) ? HD_OK : report_failure(links, operation);
}

HD_COLD void hd_links_close(hd_links *links) {
  while (!meet_everyone(links, "hd_grid_destroy") && links->error == MPI_SUCCESS) continue;
}

#endif
