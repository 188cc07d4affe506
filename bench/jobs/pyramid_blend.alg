# Joins two pictures along a mask, blending each band of a Laplacian pyramid by itself.
import "image.alg"

input  left:  f32[H, W, 3]
input  right: f32[H, W, 3]
input  mask:  f32[H, W, 1]
output out:   f32[H, W, 3]
require H % 4 == 0 and W % 4 == 0

fn mix(a, b, t) = a + (b - a) * t

left1  = pyramid_down(left)
left2  = pyramid_down(left1)
right1 = pyramid_down(right)
right2 = pyramid_down(right1)
mask1  = pyramid_down(mask)
mask2  = pyramid_down(mask1)

left_soft1  = pyramid_up(left2)
right_soft1 = pyramid_up(right2)
left_soft   = pyramid_up(left1)
right_soft  = pyramid_up(right1)

array base: f32[H // 4, W // 4, 3]
base[y, x, c] = mix(left2[y, x, c], right2[y, x, c], mask2[y, x, 0])
base_up = pyramid_up(base)

array middle: f32[H // 2, W // 2, 3]
middle[y, x, c] = base_up[y, x, c] +
  mix(left1[y, x, c] - left_soft1[y, x, c], right1[y, x, c] - right_soft1[y, x, c], mask1[y, x, 0])
middle_up = pyramid_up(middle)

out[y, x, c] = middle_up[y, x, c] +
  mix(left[y, x, c] - left_soft[y, x, c], right[y, x, c] - right_soft[y, x, c], mask[y, x, 0])
