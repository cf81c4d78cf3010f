/* Comes before every file of a batch. Even small calls are cut into parts for several threads, and seem to outgrow the
 * caches. */
#define HD_SMALL_WORK 1e2
#define HD_AS_IF_BYTES(bytes) ((bytes)*8192)
#define HD_LEAST_KEPT 2
