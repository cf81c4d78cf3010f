/* An interval tree: a treap ordered by each interval's start, whose nodes know the highest end below them. */
#include "hd_internal.h"

/* A hash of the node's address stands in for a random number. */
static uint64_t priority_of(const hd_interval *node) {
  const uint64_t mixed = (uint64_t)(uintptr_t)node * 0x9e3779b97f4a7c15U;
  return (mixed ^ mixed >> 32) * 0xbf58476d1ce4e5b9U;
}

static bool comes_after(const hd_interval *a, const hd_interval *b) {
  return a->low != b->low ? a->low > b->low : (uintptr_t)a > (uintptr_t)b;
}

static hd_interval *refreshed(hd_interval *node) {
  node->highest_end = node->end;
  for (int k = 0; k < 2; k++)
    if (node->child[k] && node->child[k]->highest_end > node->highest_end)
      node->highest_end = node->child[k]->highest_end;
  return node;
}

hd_interval *hd_interval_insert(hd_interval *root, hd_interval *node) {
  if (!root) {
    node->child[0] = node->child[1] = NULL;
    return refreshed(node);
  }
  const bool side = comes_after(node, root);
  hd_interval *child = root->child[side] = hd_interval_insert(root->child[side], node);
  if (priority_of(child) <= priority_of(root)) return refreshed(root);
  root->child[side] = child->child[!side];
  child->child[!side] = refreshed(root);
  return refreshed(child);
}

static hd_interval *joined(hd_interval *before, hd_interval *after) {
  if (!before || !after) return before ? before : after;
  if (priority_of(before) > priority_of(after)) {
    before->child[1] = joined(before->child[1], after);
    return refreshed(before);
  }
  after->child[0] = joined(before, after->child[0]);
  return refreshed(after);
}

hd_interval *hd_interval_remove(hd_interval *root, const hd_interval *node) {
  if (root == node) return joined(root->child[0], root->child[1]);
  const bool side = comes_after(node, root);
  root->child[side] = hd_interval_remove(root->child[side], node);
  return refreshed(root);
}

bool hd_interval_search(hd_interval *root, uintptr_t low, uintptr_t end, hd_interval_test test, void *context) {
  if (!root || root->highest_end <= low) return false;
  if (hd_interval_search(root->child[0], low, end, test, context)) return true;
  if (root->low >= end) return false;
  return (root->end > low && test(root, context)) || hd_interval_search(root->child[1], low, end, test, context);
}
