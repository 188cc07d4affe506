# A block of MobileNet, from the library: depthwise 3x3, then 1x1, each with a ReLU.
import "nn.alg"
input  x:           f32[B, H, W, C]
input  depth:       f32[C, 1, 3, 3]
input  depth_bias:  f32[C]
input  point:       f32[O, C, 1, 1]
input  point_bias:  f32[O]
output y:           f32[B, H, W, O]
array  active:      f32[B, H, W, C]

spread = conv2d_depthwise(x, depth, depth_bias, 1, 1)
active[b, i, j, c] = relu(spread[b, i, j, c])
mixed = conv2d(active, point, point_bias, 1, 0)
y[b, i, j, o] = relu(mixed[b, i, j, o])
