/** <title>Shapes</title>
 * <author name="hotsend"></author>
 */
#import <Foundation/NSObject.h>

/** What has an area. */
@protocol Measured
/** The area, in square units. */
- (double)area;
@end

/** A figure that conforms to [(Measured)]. */
@interface Shape : NSObject <Measured> {
  unsigned sides;
}
/** Makes a shape with count sides. See also -scaleBy:. */
+ (id)shapeWithSides:(unsigned)count;
/** Multiplies each side by <var>factor</var>. */
- (void)scaleBy:(double)factor;
@end
