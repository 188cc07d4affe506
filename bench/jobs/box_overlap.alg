# Intersection over union, for every pair of boxes.
input  a:   f32[M, 4]
input  b:   f32[N, 4]
output iou: f32[M, N]

fn area(box, i) = (box[i, 2] - box[i, 0]) * (box[i, 3] - box[i, 1])
iou[i, j] = {
  let width = max(min(a[i, 2], b[j, 2]) - max(a[i, 0], b[j, 0]), 0)
  let height = max(min(a[i, 3], b[j, 3]) - max(a[i, 1], b[j, 1]), 0)
  width * height / (area(a, i) + area(b, j) - width * height)
}
