# The raw moments of a picture, up to the second order.
input  img: u8[H, W]
output m:   f64[6]

fn moment(p, q) = sum(f64(img[y, x]) * pow(f64(x), p) * pow(f64(y), q) for y in 0..H, x in 0..W)
m[k] = [moment(0, 0), moment(1, 0), moment(0, 1), moment(2, 0), moment(1, 1), moment(0, 2)][k]
