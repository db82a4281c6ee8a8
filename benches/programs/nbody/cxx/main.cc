// The Objective-C program with a virtual call for each send, and no reference counting.
#include <math.h>

#include <memory>

#include "../../support/virtual.h"

// Fused multiply-add would make the output depend on the architecture.
#pragma STDC FP_CONTRACT OFF

struct Vector {
  PROPERTY(double, x)
  PROPERTY(double, y)
  PROPERTY(double, z)
  Vector(double x = 0, double y = 0, double z = 0) : x_(x), y_(y), z_(z) {}
  virtual ~Vector() = default;
  virtual double get_squared_length() { return get_x() * get_x() + get_y() * get_y() + get_z() * get_z(); }
  virtual void add_vector(Vector *other, double scale) {
    set_x(get_x() + other->get_x() * scale);
    set_y(get_y() + other->get_y() * scale);
    set_z(get_z() + other->get_z() * scale);
  }
};

struct Body {
  PROPERTY(double, mass)
  PROPERTY(Vector *, position)
  PROPERTY(Vector *, velocity)
  Body(double mass, Vector *position, Vector *velocity) : mass_(mass), position_(position), velocity_(velocity) {}
  virtual ~Body() {
    delete position_;
    delete velocity_;
  }
  virtual void get_offset(Vector *offset, Body *other) {
    Vector *start = get_position(), *end = other->get_position();
    offset->set_x(end->get_x() - start->get_x());
    offset->set_y(end->get_y() - start->get_y());
    offset->set_z(end->get_z() - start->get_z());
  }
};

struct PlanetarySystem {
  PROPERTY(List<Body> *, bodies)
  PlanetarySystem() : bodies_(new List<Body>) {}
  virtual ~PlanetarySystem() {
    for (long index = 0; index < bodies_->get_count(); index++) delete bodies_->get_object(index);
    delete bodies_;
  }
  virtual void advance_time(double time) {
    List<Body> *bodies = get_bodies();
    auto offset = std::make_unique<Vector>();
    for (long index = 0; index < bodies->get_count(); index++) {
      Body *body = bodies->get_object(index);
      for (long other_index = index + 1; other_index < bodies->get_count(); other_index++) {
        Body *other = bodies->get_object(other_index);
        body->get_offset(offset.get(), other);
        double squared_distance = offset->get_squared_length();
        double scale = time / (squared_distance * sqrt(squared_distance));
        body->get_velocity()->add_vector(offset.get(), other->get_mass() * scale);
        other->get_velocity()->add_vector(offset.get(), -body->get_mass() * scale);
      }
      body->get_position()->add_vector(body->get_velocity(), time);
    }
  }
  virtual double compute_energy() {
    List<Body> *bodies = get_bodies();
    auto offset = std::make_unique<Vector>();
    double energy = 0;
    for (long index = 0; index < bodies->get_count(); index++) {
      Body *body = bodies->get_object(index);
      energy += 0.5 * body->get_mass() * body->get_velocity()->get_squared_length();
      for (long other_index = index + 1; other_index < bodies->get_count(); other_index++) {
        body->get_offset(offset.get(), bodies->get_object(other_index));
        energy -= body->get_mass() * bodies->get_object(other_index)->get_mass() / sqrt(offset->get_squared_length());
      }
    }
    return energy;
  }
};

int main(int argc, char **argv) {
  long size = parse_size(argc, argv, 300);
  auto system = std::make_unique<PlanetarySystem>();
  Body *star = new Body(1, new Vector, new Vector);
  system->get_bodies()->add_object(star);
  for (int index = 1; index <= 7; index++) {
    double radius = 1 << index, speed = 1 / sqrt(radius), side = index % 2 ? 1 : -1;
    Body *planet = new Body(1e-4 * index, new Vector(side * radius, 0, 0.01 * index), new Vector(0, side * speed, 0));
    star->get_velocity()->add_vector(planet->get_velocity(), -planet->get_mass());
    system->get_bodies()->add_object(planet);
  }
  double initial_energy = system->compute_energy();
  for (long iteration = 0; iteration < size; iteration++)
    for (int step = 0; step < 100; step++) system->advance_time(0.01);
  double energy = system->compute_energy();
  CHECK(fabs(energy / initial_energy - 1) < 1e-3);
  Vector *position = system->get_bodies()->get_object(1)->get_position();
  printf("energy: %.9e to %.9e\n", initial_energy, energy);
  printf("innermost planet: %.6f %.6f %.6f\n", position->get_x(), position->get_y(), position->get_z());
}
