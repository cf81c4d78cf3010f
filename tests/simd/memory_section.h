/* The tests of memory.c for one instruction set. Accesses only move bits, so signed integers stand for unsigned. */
FLOATS(DEFINE_SINGLE)
INTEGERS(DEFINE_SINGLE, i)
LOCAL(INDEXED)
(DEFINE_INDEXED) FLOATS(DEFINE_GROUPS) INTEGER_GROUPS(DEFINE_GROUP)

    SECTION_TEST(plain_strided_and_masked_accesses) {
  NEED_SECTION();
  FLOATS(CHECK_SINGLE)
  INTEGERS(CHECK_SINGLE, i)
}

SECTION_TEST(gathers_and_scatters) {
  NEED_SECTION();
  LOCAL(INDEXED)(CHECK_INDEXED)
}

SECTION_TEST(groups) {
  NEED_SECTION();
  FLOATS(CHECK_GROUPS)
  INTEGER_GROUPS(CHECK_GROUP)
}
