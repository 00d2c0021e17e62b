precision highp float;

uniform sampler2D image, scene;
uniform vec2 stride;
varying vec2 uv;

// The first pass keeps only what is bright.
vec3 light(vec2 at) {
  vec3 color = texture2D(image, at).rgb;
#ifdef THRESHOLD
  color = max(color - THRESHOLD, 0.0);
#endif
  return color;
}

// A Gaussian blur along `stride`. The second pass adds it to the scene.
void main() {
  vec4 sum = vec4(0.0);
  for (float tap = -6.0; tap <= 6.0; tap++) {
    sum += exp(-tap * tap / 18.0) * vec4(light(uv + tap * stride), 1.0);
  }
  gl_FragColor = sum / sum.a;
#ifdef STRENGTH
  gl_FragColor.rgb = texture2D(scene, uv).rgb + STRENGTH * gl_FragColor.rgb;
#endif
}
