// Five binomial taps along `direction`. The edge pixel stands in for those beyond it.
float tap(ivec3 at, int offset) {
  vec2 from = clamp(vec2(at.xy + offset * direction), vec2(0), vec2(HEIGHT - 1, WIDTH - 1));
  return getImage(int(from.x), int(from.y), at.z);
}

void main() {
  ivec3 at = getOutputCoords();
  setOutput((tap(at, -2) + 4.0 * tap(at, -1) + 6.0 * tap(at, 0) + 4.0 * tap(at, 1) + tap(at, 2)) / 16.0);
}
