#import <Foundation/Foundation.h>

// Prices and totals are in cents.
@interface Product : NSObject
@property(nonatomic, copy) NSString *code;
@property(nonatomic, copy) NSString *category;
@property(nonatomic) NSInteger price;
@property(nonatomic) NSInteger stockCount;
// The keys of `record` are property names.
+ (instancetype)productWithRecord:(NSDictionary<NSString *, id> *)record;
@end

@interface LineItem : NSObject
@property(nonatomic, strong) Product *product;
@property(nonatomic) NSInteger quantity;
@property(nonatomic, readonly) NSInteger subtotal;
@end

@interface Order : NSObject
@property(nonatomic, copy) NSString *customer;
@property(nonatomic, readonly) NSMutableArray<LineItem *> *items;
@property(nonatomic, readonly) NSInteger total;
+ (instancetype)orderWithCustomer:(NSString *)customer;
- (void)addProduct:(Product *)product quantity:(NSInteger)quantity;
@end

// An order with a 10% discount.
@interface WholesaleOrder : Order
@end
