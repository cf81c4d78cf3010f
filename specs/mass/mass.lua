-- The mass matrix of cubic finite elements on hexahedra, applied one axis at a time without ever being formed.
local NODES, POINTS = 4, 5 -- along an edge
constants { NODES = NODES, POINTS = POINTS }

array "Basis" { type = "f64", shape = { POINTS, NODES } }
array "AtNodes" { type = "f64", shape = { "*", NODES, NODES, NODES } }
array "AtPoints" { type = "f64", shape = { "*", POINTS, POINTS, POINTS } }
team "Element" { size = { POINTS, POINTS } }

kernel "apply_mass" {
  doc = "y = M x in each element. B[p, n] is node n's basis function at point p; volume is each point's share.",
  args = "AtNodes y, const AtNodes x, const Basis B, const AtPoints volume",
  body = [=[
    league (Element, y.extent(0)) {
      const i64 e = league_rank();
      scratch f64 one[NODES, NODES, POINTS], two[NODES, POINTS, POINTS], three[POINTS, POINTS, POINTS];

      // Out to the quadrature points,
      forall (a, b, r in one) one[a, b, r] = sum(B[r, c] * x[e, a, b, c] for c);
      forall (a, q, r in two) two[a, q, r] = sum(B[q, b] * one[a, b, r] for b);
      forall (p, q, r in three) three[p, q, r] = volume[e, p, q, r] * sum(B[p, a] * two[a, q, r] for a);

      // and back to the nodes.
      forall (a, q, r in two) two[a, q, r] = sum(B[p, a] * three[p, q, r] for p);
      forall (a, b, r in one) one[a, b, r] = sum(B[q, b] * two[a, q, r] for q);
      forall (a in 0..NODES, b in 0..NODES, c in 0..NODES) y[e, a, b, c] = sum(B[r, c] * one[a, b, r] for r);
    }
  ]=],
}
