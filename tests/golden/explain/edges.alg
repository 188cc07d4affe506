# A reflecting pad has its edges run apart. They count as work, and their gathers earn no advice.
# run: tegel explain $FILE edges.sched H=100 W=130 --target x86-64-v3 --threads 1
# run: tegel explain $FILE edges.sched H=20 W=6 --target x86-64-v3 --threads 1
input  img: f32[H, W] pad reflect
output out: f32[H, W]

out[y, x] = img[y, x - 1] + img[y, x + 1]
