-- Stream compaction two ways: in order with a scan, and in any order with teams that reserve their share of the list.
array "Signal" { type = "f64", rank = 1 }
array "Places" { type = "i64", rank = 1 }
team "Collectors" { size = 256 }

kernel "list_above" {
  doc = "Lists the indices of the values above a threshold, in rising order.",
  args = "Places list, const Signal x, f64 threshold, out i64 count",
  body = [=[
    require(list.size >= x.size);
    count = 0;
    forall (i in x) scan(+: count)
      if (x[i] > threshold) {
        list[count] = i;
        count += 1;
      }
  ]=],
}

kernel "append_above" {
  doc = "Appends the same indices, in any order, to a list that holds length[0] of them and has room for all.",
  args = "Places list, Places length, const Signal x, f64 threshold",
  body = [=[
    league (Collectors, (x.size + team_size() - 1) / team_size()) {
      const i64 i = threads_in_league.idx;
      const bool wanted = i < x.size && x[i] > threshold;
      const i64 place = team_scan(i64(wanted), length[0]);
      if (wanted) list[place] = i;
    }
  ]=],
}
