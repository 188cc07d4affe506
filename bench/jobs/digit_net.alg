# A small convolutional classifier, from the library.
import "nn.alg"

input  picture: f32[N, 28, 28, 1]
input  w1:      f32[16, 1, 3, 3]
input  b1:      f32[16]
input  w2:      f32[32, 16, 3, 3]
input  b2:      f32[32]
input  w3:      f32[10, 32]
input  b3:      f32[10]
output score:   f32[N, 10]
array  active1: f32[N, 28, 28, 16]
array  active2: f32[N, 14, 14, 32]

first = conv2d(picture, w1, b1, 1, 1)
active1[n, y, x, c] = relu(first[n, y, x, c])
pooled = max_pool(active1, 2, 2, 0)
second = conv2d(pooled, w2, b2, 1, 1)
active2[n, y, x, c] = relu(second[n, y, x, c])
features = global_average_pool(active2)
score = linear(features, w3, b3)
