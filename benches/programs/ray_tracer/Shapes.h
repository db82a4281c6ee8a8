#import "../support/List.h"
#import "Vector.h"

@protocol Material;

@interface Ray : Root
@property(nonatomic, readonly) Vector origin;
// A unit vector.
@property(nonatomic, readonly) Vector direction;
+ (instancetype)rayWithOrigin:(Vector)origin direction:(Vector)direction;
- (Vector)pointAtDistance:(double)distance;
@end

@interface Intersection : Root
@property(nonatomic, readonly) Ray *ray;
@property(nonatomic, readonly) double distance;
@property(nonatomic, readonly) Vector point;
@property(nonatomic, readonly) Vector normal;
@property(nonatomic, readonly) id<Material> material;
@end

// An abstract class.
@interface Shape : Root
@property(nonatomic) id<Material> material;
// Returns the nearest intersection with `ray` within `maximumDistance`, or nil.
- (Intersection *)intersectRay:(Ray *)ray maximumDistance:(double)maximumDistance;
@end

@interface Sphere : Shape
@property(nonatomic, readonly) Vector center;
@property(nonatomic, readonly) double radius;
- (instancetype)initWithCenter:(Vector)center radius:(double)radius;
@end

@interface Plane : Shape
@property(nonatomic, readonly) Vector point;
@property(nonatomic, readonly) Vector normal;
- (instancetype)initWithPoint:(Vector)point normal:(Vector)normal;
@end

@interface Group : Shape
@property(nonatomic, readonly) List<Shape *> *children;
// An optional sphere that encloses `children`. Rays that miss it are not tested against them.
@property(nonatomic) Sphere *bounds;
@end
