// Hills and a low sun over a lake. Paste it into Shadertoy as it is.

const vec2 SUN = vec2(0.45, 0.47);

// The height of a range of hills.
float ridge(float x, float range) {
  float height = 0.0, size = 1.0;
  for (int octave = 0; octave < 5; octave++) {
    height += size * (0.5 - abs(sin(x + 2.3 * range)));
    x = 2.13 * x + 1.7;
    size *= 0.43;
  }
  return height;
}

// All that is above the water. Edges are `blur` wide.
vec3 land(vec2 at, float blur) {
  float toSun = distance(at, SUN);
  vec3 color = mix(vec3(1.0, 0.45, 0.2), vec3(0.5, 0.17, 0.36), smoothstep(0.1, 0.75, at.y));
  color = mix(color, vec3(0.08, 0.07, 0.25), smoothstep(0.4, 1.4, at.y));
  color = mix(vec3(1.0, 0.95, 0.75), color, smoothstep(-blur, blur, toSun - 0.15));

  for (float range = 0.0; range < 4.0; range++) {
    float nearness = range / 3.0, valley = 1.0 - exp(-0.9 * (at.x - SUN.x) * (at.x - SUN.x));
    float top = 0.33 - 0.36 * nearness + 0.24 * valley + 0.09 * ridge(1.5 * at.x + 0.02 * range * iTime, range);
    vec3 hill = mix(vec3(0.62, 0.24, 0.33), vec3(0.05, 0.04, 0.14), nearness);
    vec3 mist = vec3(0.3, 0.13, 0.12) * (1.0 - nearness) * smoothstep(0.0, 0.25, top - at.y);
    color = mix(hill + mist, color, smoothstep(-blur, blur, at.y - top));
  }
  return color + vec3(0.55, 0.33, 0.1) * exp(-3.5 * toSun);
}

void mainImage(out vec4 color, in vec2 pixel) {
  vec2 at = (2.0 * pixel - iResolution.xy) / iResolution.y + vec2(0.0, 0.2);
  float depth = max(-at.y, 0.0), phase = 22.0 / (depth + 0.35) + 2.0 * iTime;
  vec2 ripple = depth * vec2(0.07 * sin(2.0 * phase), 0.05 * sin(phase + 2.0 * sin(3.0 * at.x)));
  vec3 seen = land(vec2(at.x, abs(at.y)) + ripple, 2.0 / iResolution.y + 0.03 * depth);
  color = vec4(seen * mix(vec3(1.0), vec3(0.72, 0.72, 0.88), smoothstep(0.0, 0.02, depth)), 1.0);
}
