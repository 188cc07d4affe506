# run: tegel compile $FILE --emit tile
input  x: f32[M, K]
input  w: f32[L, K, 4]
input  h: f16[K]
input  three: f32[3]
output wrong: i32[M]

fn twice(a: T[N]) {
  output b: T[N]
  inner[i] = a[i] + a[i]
  b[i] = inner[i]
}
fn pair(a: f32[4]) {
  output p: f32[]
  output q: f32[]
  p[], q[] = (a[0], a[1])
}
fn takes_input(a) { input more: f32[2] }
fn writes_parameter(a) { output b: f32[]; a[0] = 1; b[] = 0 }
fn lazy(a) { output b: f32[] }
fn again(a) { output b: f32[]; b = again(a) }
fn reserved(a) { output b: f32[]; next[] = 1.0; b[] = next[] }
fn same(a: T[N], b: T[N]) = a[0] + b[0]

good = twice(x[0])
a = twice(x)
b = twice(2)
c[i] = twice(h)
d[i] = 1 + twice(h)
e, f = twice(h)
g = pair(w[0, 1])
undeclared[i] = 1.0
j = twice(undeclared)
k, l = pair(three)
wrong = twice(x[0])
good = twice(h)
m = writes_parameter(three)
n = lazy(three)
o = again(three)
p = reserved(three)
q[i] = good.inner[i]
r[] = same(three, h)
s[i] = w[0][i, 0]
