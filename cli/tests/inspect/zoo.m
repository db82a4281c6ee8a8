#import <Foundation/Foundation.h>

@protocol Named
@property(readonly) int letters;
- (void)rename:(int)times;
@optional
+ (id)nobody;
@end

@interface Animal : NSObject <Named> {
  __weak id keeper;
}
@property(copy) NSString *name;
@end

@implementation Animal
+ (void)load { abort(); }
- (int)letters { return 0; }
- (void)rename:(int)times {}
@end

@interface Dog : Animal
@end
@implementation Dog
@end

@interface 猫 : Animal
@end
@implementation 猫
@end

@interface Dog (Tricks)
@property(readonly) double height;
@end
@implementation Dog (Tricks)
- (double)height { return 1; }
+ (void)whistle {}
@end

int main(void) {}
