#import "Shapes.h"

#import "../support/program.h"

// Prevents a secondary ray from intersecting the surface at its own origin.
static const double MinimumDistance = 1e-6;

@implementation Ray
- (instancetype)initWithOrigin:(Vector)origin direction:(Vector)direction {
  if ((self = [super init])) {
    _origin = origin;
    _direction = normalize_vector(direction);
  }
  return self;
}

+ (instancetype)rayWithOrigin:(Vector)origin direction:(Vector)direction {
  return [[self alloc] initWithOrigin:origin direction:direction];
}

- (Vector)pointAtDistance:(double)distance { return add_vectors(self.origin, scale_vector(self.direction, distance)); }
@end

@implementation Intersection
- (instancetype)initWithRay:(Ray *)ray distance:(double)distance normal:(Vector)normal material:(id<Material>)material {
  if ((self = [super init])) {
    _ray = ray;
    _distance = distance;
    _normal = normal;
    _material = material;
  }
  return self;
}

- (Vector)point { return [self.ray pointAtDistance:self.distance]; }
@end

@implementation Shape
- (Intersection *)intersectRay:(Ray *)ray maximumDistance:(double)maximumDistance {
  report_failure(__FILE__, __LINE__, "subclass overrides intersectRay:maximumDistance:");
}
@end

@implementation Sphere
- (instancetype)initWithCenter:(Vector)center radius:(double)radius {
  if ((self = [super init])) {
    _center = center;
    _radius = radius;
  }
  return self;
}

// Returns the distance along `ray` to the surface, or INFINITY if there is no intersection.
- (double)distanceAlongRay:(Ray *)ray {
  Vector offset = subtract_vectors(self.center, ray.origin);
  double projection = compute_dot_product(offset, ray.direction);
  double discriminant = projection * projection - compute_dot_product(offset, offset) + self.radius * self.radius;
  if (discriminant < 0) return INFINITY;
  double halfChord = sqrt(discriminant);
  if (projection - halfChord > MinimumDistance) return projection - halfChord;
  return projection + halfChord > MinimumDistance ? projection + halfChord : INFINITY;
}

- (Intersection *)intersectRay:(Ray *)ray maximumDistance:(double)maximumDistance {
  double distance = [self distanceAlongRay:ray];
  if (distance >= maximumDistance) return nil;
  Vector normal = normalize_vector(subtract_vectors([ray pointAtDistance:distance], self.center));
  return [[Intersection alloc] initWithRay:ray distance:distance normal:normal material:self.material];
}
@end

@implementation Plane
- (instancetype)initWithPoint:(Vector)point normal:(Vector)normal {
  if ((self = [super init])) {
    _point = point;
    _normal = normalize_vector(normal);
  }
  return self;
}

- (Intersection *)intersectRay:(Ray *)ray maximumDistance:(double)maximumDistance {
  double cosine = compute_dot_product(self.normal, ray.direction);
  if (cosine >= 0) return nil;
  double distance = compute_dot_product(subtract_vectors(self.point, ray.origin), self.normal) / cosine;
  if (distance <= MinimumDistance || distance >= maximumDistance) return nil;
  return [[Intersection alloc] initWithRay:ray distance:distance normal:self.normal material:self.material];
}
@end

@implementation Group
- (instancetype)init {
  if ((self = [super init])) _children = [List list];
  return self;
}

- (Intersection *)intersectRay:(Ray *)ray maximumDistance:(double)maximumDistance {
  if (self.bounds && isinf([self.bounds distanceAlongRay:ray])) return nil;
  Intersection *nearest = nil;
  for (long index = 0; index < self.children.count; index++) {
    Intersection *intersection = [self.children[index] intersectRay:ray maximumDistance:maximumDistance];
    if (intersection) {
      nearest = intersection;
      maximumDistance = intersection.distance;
    }
  }
  return nearest;
}
@end
