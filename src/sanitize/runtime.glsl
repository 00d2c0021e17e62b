precision highp float;
precision highp int;

// 0 gives the kernel's value, 1 the first site that faults, and 2 one number of the log.
uniform int glc_mode;
// The site to poison or log, and the least that a survey counts.
uniform int glc_site;
uniform float glc_poison;
// While logging, every fragment acts as this one: gl_FragCoord.xy, then resultUV.
uniform vec4 glc_pretend;
// Only values that pass fewer than this many of two tests are traced: NaN passes none, an infinity one.
uniform float glc_below;
uniform float glc_infinity;

int glc_first, glc_count, glc_events, glc_wanted;
float glc_caught;
bool glc_written, glc_discarded;

// A fragment has one output, so each keeps another number of the same log.
void glc_log(float glc_v) {
  if (glc_discarded) return;
  if (glc_count == glc_wanted) glc_caught = glc_v;
  glc_count++;
}

// In two halves, since a float has too few bits.
void glc_log(int glc_v) {
  glc_log(float(glc_v / 65536));
  glc_log(float(glc_v - glc_v / 65536 * 65536));
}

// Notes a fault, and says whether it is the one being looked at.
bool glc_fault(int glc_id) {
  if (!glc_discarded && glc_id >= glc_site && (glc_first == 0 || glc_id < glc_first)) glc_first = glc_id;
  return glc_id == glc_site;
}

bool glc_isTraced(float glc_v) {
  return float(glc_v < glc_infinity) + float(glc_v > -glc_infinity) < glc_below;
}

void glc_event(int glc_id) {
  glc_events += int(!glc_discarded);
  glc_log(float(glc_id));
}

void glc_nothing() {}
