# How brightly the sun lights each cell of a height map.
input  height: f32[H, W] pad edge
input  sun:    f32[3]
param  cell:   f32
output shade:  u8[H, W]

east[y, x]  = (height[y, x + 1] - height[y, x - 1]) / (2 * cell)
south[y, x] = (height[y + 1, x] - height[y - 1, x]) / (2 * cell)
light[y, x] = (sun[2] - sun[0] * east[y, x] - sun[1] * south[y, x]) /
              sqrt(1 + east[y, x] * east[y, x] + south[y, x] * south[y, x])
shade[y, x] = u8(255 * max(light[y, x], 0))
