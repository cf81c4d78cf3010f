#include "bundles.h"
#include "support.h"

#include <string.h>

TEST(exported_constants_reach_c) {
  static const char cells[CELLS];
  EXPECT(sizeof cells == 40 && GAMMA == 1.5 && IS_IDEAL && SEED >> 60 == 15 && WIDE >> 40 == 1 && isinf(FAR), "wrong");
}

TEST(a_call_needs_only_the_members_that_it_uses) {
  HANDLE(Gas, g);
  g.gamma = GAMMA;
  OK(Vec_create(&g.rho, CELLS));
  EXPECT(heat_up(Q, &g, 4) != HD_OK && strstr(hd_last_error(), "g.energy"), "%s", hd_last_error());
  OK(Vec_create(&g.energy, CELLS));
  SET(Vec, g.rho, 1 + i % 2);
  OK(heat_up(Q, &g, 4));
  SAME(Vec, g.energy, i % 2 ? 3 : 6);

  const Gas scalars_alone = {.gamma = 3};
  double twice = 0;
  OK(stiffness(Q, &scalars_alone, &twice));
  EQUAL(twice, 6);
  EXPECT(stiffness(Q, NULL, &twice) == HD_ERR_ARGUMENT && heat_up(Q, NULL, 1) != HD_OK, "a null bundle");
}

TEST(bundles_nest_and_hold_records) {
  HANDLE(Mixture, m);
  m.light = (Gas){.law = {{2, 3}, 1}, .phase = 1, .class_ = 10};
  m.heavy = (Gas){.law = {{5, 7}, 0}, .class_ = 20};
  OK(Vec_create(&m.Vec_, 100));
  OK(Vec_create(&m.light.rho, 100));
  Vec_share(&m.heavy.rho, &m.light.rho);
  SET(Vec, m.light.rho, i);
  double total = 0;
  OK(mix(Q, &m, &total));
  SAME(Vec, m.Vec_, 8 * i + 30);
  EQUAL(total, 8 * 4950 + 3000);

  HANDLE(Vec, kept);
  Vec_share(&kept, &m.light.rho);
  Mixture_destroy(&m);
  EQUAL(Vec_use_count(&kept), 1);
}
