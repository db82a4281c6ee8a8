// Integrates the orbits of planets around a star with the semi-implicit Euler method.
#include <math.h>

#import "../support/List.h"
#import "../support/program.h"

// Fused multiply-add would make the output depend on the architecture.
#pragma STDC FP_CONTRACT OFF

@interface Vector : Root
@property(nonatomic) double x, y, z;
@property(nonatomic, readonly) double squaredLength;
+ (instancetype)vectorWithX:(double)x y:(double)y z:(double)z;
- (void)addVector:(Vector *)other scale:(double)scale;
@end

@implementation Vector
+ (instancetype)vectorWithX:(double)x y:(double)y z:(double)z {
  Vector *vector = [[self alloc] init];
  vector.x = x;
  vector.y = y;
  vector.z = z;
  return vector;
}

- (double)squaredLength { return self.x * self.x + self.y * self.y + self.z * self.z; }

- (void)addVector:(Vector *)other scale:(double)scale {
  self.x += other.x * scale;
  self.y += other.y * scale;
  self.z += other.z * scale;
}
@end

@interface Body : Root
@property(nonatomic) double mass;
@property(nonatomic, strong) Vector *position;
@property(nonatomic, strong) Vector *velocity;
+ (instancetype)bodyWithMass:(double)mass position:(Vector *)position velocity:(Vector *)velocity;
// Stores the vector from the receiver to `other` in `offset`.
- (void)getOffset:(Vector *)offset toBody:(Body *)other;
@end

@implementation Body
+ (instancetype)bodyWithMass:(double)mass position:(Vector *)position velocity:(Vector *)velocity {
  Body *body = [[self alloc] init];
  body.mass = mass;
  body.position = position;
  body.velocity = velocity;
  return body;
}

- (void)getOffset:(Vector *)offset toBody:(Body *)other {
  Vector *start = self.position, *end = other.position;
  offset.x = end.x - start.x;
  offset.y = end.y - start.y;
  offset.z = end.z - start.z;
}
@end

@interface PlanetarySystem : Root
@property(nonatomic, readonly) List<Body *> *bodies;
- (void)advanceByTime:(double)time;
- (double)computeEnergy;
@end

@implementation PlanetarySystem
- (instancetype)init {
  if ((self = [super init])) _bodies = [List list];
  return self;
}

- (void)advanceByTime:(double)time {
  List<Body *> *bodies = self.bodies;
  Vector *offset = [Vector new];
  for (long index = 0; index < bodies.count; index++) {
    Body *body = bodies[index];
    for (long otherIndex = index + 1; otherIndex < bodies.count; otherIndex++) {
      Body *other = bodies[otherIndex];
      [body getOffset:offset toBody:other];
      double squaredDistance = offset.squaredLength;
      double scale = time / (squaredDistance * sqrt(squaredDistance));
      [body.velocity addVector:offset scale:other.mass * scale];
      [other.velocity addVector:offset scale:-body.mass * scale];
    }
    [body.position addVector:body.velocity scale:time];
  }
}

- (double)computeEnergy {
  List<Body *> *bodies = self.bodies;
  Vector *offset = [Vector new];
  double energy = 0;
  for (long index = 0; index < bodies.count; index++) {
    Body *body = bodies[index];
    energy += 0.5 * body.mass * body.velocity.squaredLength;
    for (long otherIndex = index + 1; otherIndex < bodies.count; otherIndex++) {
      [body getOffset:offset toBody:bodies[otherIndex]];
      energy -= body.mass * bodies[otherIndex].mass / sqrt(offset.squaredLength);
    }
  }
  return energy;
}
@end

int main(int argc, char **argv) {
  long size = parse_size(argc, argv, 300);
  @autoreleasepool {
    PlanetarySystem *system = [PlanetarySystem new];
    Body *star = [Body bodyWithMass:1 position:[Vector new] velocity:[Vector new]];
    [system.bodies addObject:star];
    for (int index = 1; index <= 7; index++) {
      double radius = 1 << index, speed = 1 / sqrt(radius), side = index % 2 ? 1 : -1;
      Body *planet = [Body bodyWithMass:1e-4 * index
                               position:[Vector vectorWithX:side * radius y:0 z:0.01 * index]
                               velocity:[Vector vectorWithX:0 y:side * speed z:0]];
      [star.velocity addVector:planet.velocity scale:-planet.mass];
      [system.bodies addObject:planet];
    }
    double initialEnergy = [system computeEnergy];
    for (long iteration = 0; iteration < size; iteration++) {
      @autoreleasepool {
        for (int step = 0; step < 100; step++) [system advanceByTime:0.01];
      }
    }
    double energy = [system computeEnergy];
    CHECK(fabs(energy / initialEnergy - 1) < 1e-3);
    Vector *position = system.bodies[1].position;
    printf("energy: %.9e to %.9e\n", initialEnergy, energy);
    printf("innermost planet: %.6f %.6f %.6f\n", position.x, position.y, position.z);
  }
}
