/* Usage: race_shaders CHANNELS OUTPUT_SIZE A_SIZE B_SIZE FIRST.frag SECOND.frag    A size is WIDTHxHEIGHT.
 *
 * Draws with the two shaders in turn, over the same random textures `a` and `b`, and then with one that only writes a
 * constant. Prints the median milliseconds of each, the median of each round's second time over its first, and the
 * renderer. Fails if the two results differ in any bit. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "headless.h"

enum { ROUNDS = 101, SHADERS = 3, MOST_SHADER_BYTES = 1 << 20 };

static char *read_file(const char *path) {
  char *text = calloc(MOST_SHADER_BYTES + 1, 1);
  FILE *file = fopen(path, "r");
  if (!file || !fread(text, 1, MOST_SHADER_BYTES, file)) exit(2);
  return text;
}

static double milliseconds(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return now.tv_sec * 1e3 + now.tv_nsec / 1e6;
}

static double draw(GLuint program) {
  glUseProgram(program);
  double started = milliseconds();
  glDrawArrays(GL_TRIANGLE_STRIP, 0, 4);
  glFinish();
  return milliseconds() - started;
}

static int ascending(const void *a, const void *b) {
  return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static void print_median(double *values) {
  qsort(values, ROUNDS, sizeof(double), ascending);
  printf("%f,", values[ROUNDS / 2]);
}

int main(int count, char **arguments) {
  if (count != 7) return 2;
  int channels = atoi(arguments[1]), width, height;
  GLenum format = channels == 4 ? GL_RGBA32F : GL_R32F;
  open_context();
  for (int unit = 0; unit < 2; unit++) {
    sscanf(arguments[3 + unit], "%dx%d", &width, &height);
    float *values = malloc(sizeof(float) * width * height * channels);
    for (int at = 0; at < width * height * channels; at++) values[at] = drand48();
    glActiveTexture(GL_TEXTURE0 + unit);
    create_texture(format, width, height);
    glTexSubImage2D(GL_TEXTURE_2D, 0, 0, 0, width, height, channels == 4 ? GL_RGBA : GL_RED, GL_FLOAT, values);
  }
  sscanf(arguments[2], "%dx%d", &width, &height);
  glActiveTexture(GL_TEXTURE2);
  create_target(format, width, height);

  const char *texts[SHADERS] = {read_file(arguments[5]), read_file(arguments[6]),
                                "#version 300 es\nout highp vec4 color; void main() { color = vec4(7); }"};
  size_t bytes = sizeof(float) * 4 * width * height;
  GLuint programs[SHADERS];
  void *results[SHADERS];
  for (int shader = 0; shader < SHADERS; shader++) {
    programs[shader] = link_program(texts[shader]);
    glUniform1i(glGetUniformLocation(programs[shader], "b"), 1);
    draw(programs[shader]);
    glReadPixels(0, 0, width, height, GL_RGBA, GL_FLOAT, results[shader] = malloc(bytes));
  }
  if (glGetError() || memcmp(results[0], results[1], bytes)) {
    fprintf(stderr, "a shader failed, or the two disagree\n");
    return 1;
  }

  double times[SHADERS][ROUNDS], ratios[ROUNDS];
  for (int round = 0; round < ROUNDS; round++) {
    // The two take turns to go first, since the second finds the caches warm.
    for (int turn = 0; turn < SHADERS; turn++) {
      int shader = turn < 2 ? turn ^ (round & 1) : turn;
      times[shader][round] = draw(programs[shader]);
    }
    ratios[round] = times[1][round] / times[0][round];
  }
  for (int shader = 0; shader < SHADERS; shader++) print_median(times[shader]);
  print_median(ratios);
  puts((const char *)glGetString(GL_RENDERER));
}
