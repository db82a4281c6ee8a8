#import <Foundation/Foundation.h>

@interface Square : NSObject
@property(nonatomic) int side;
- (int)computeArea;
@end

SEL get_area_selector(void);
int get_default_side(void);
