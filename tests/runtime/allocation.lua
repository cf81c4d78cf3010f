array "Reals" { type = "f64", rank = 1 }

-- Each takes a second buffer for all of `a`, in place of a local array that may be far smaller.
local function diffusion(name, head)
  kernel(name) { args = "Reals a, i64 n, i64 steps", body = ([=[
    require(n > 0 && n < a.size && steps > 0);
    f64 flux[n];
    %s {
      forall (i in flux) flux[i] = a[i + 1] - a[i];
      forall (i in 1..n) a[i] += flux[i] - flux[i - 1];
    }
  ]=]):format(head) }
end
diffusion("diffuse_once", "")
diffusion("diffuse_steps", "for (t in 0..steps)")
