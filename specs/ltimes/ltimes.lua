-- LTIMES, from discrete-ordinates transport: the angular flux in each energy group and zone is projected onto moments.
array "Projection" { type = "f64", shape = { 25, 80 } } -- moments, directions
array "Flux" { type = "f64", rank = 3 } -- moments or directions, groups, zones

kernel "add_moments" {
  args = "Flux phi, const Projection L, const Flux psi",
  body = [=[ forall (m, g, z in phi) phi[m, g, z] += sum(L[m, d] * psi[d, g, z] for d); ]=],
}
