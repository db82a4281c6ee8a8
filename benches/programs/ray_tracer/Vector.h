#pragma once

#include <math.h>

// Fused multiply-add would make the image depend on the target.
#pragma STDC FP_CONTRACT OFF

typedef struct {
  double x, y, z;
} Vector;

// The components are red, green and blue.
typedef Vector Color;

static inline Vector add_vectors(Vector a, Vector b) { return (Vector){a.x + b.x, a.y + b.y, a.z + b.z}; }
static inline Vector subtract_vectors(Vector a, Vector b) { return (Vector){a.x - b.x, a.y - b.y, a.z - b.z}; }
static inline Color multiply_colors(Color a, Color b) { return (Color){a.x * b.x, a.y * b.y, a.z * b.z}; }
static inline Vector scale_vector(Vector v, double factor) { return (Vector){v.x * factor, v.y * factor, v.z * factor}; }
static inline double compute_dot_product(Vector a, Vector b) { return a.x * b.x + a.y * b.y + a.z * b.z; }
static inline Vector normalize_vector(Vector v) { return scale_vector(v, 1 / sqrt(compute_dot_product(v, v))); }

static inline Vector compute_cross_product(Vector a, Vector b) {
  return (Vector){a.y * b.z - a.z * b.y, a.z * b.x - a.x * b.z, a.x * b.y - a.y * b.x};
}

static inline Vector reflect_vector(Vector v, Vector normal) {
  return subtract_vectors(v, scale_vector(normal, 2 * compute_dot_product(v, normal)));
}
