#import "Model.h"

@implementation Product
+ (instancetype)productWithRecord:(NSDictionary<NSString *, id> *)record {
  Product *product = [[self alloc] init];
  [product setValuesForKeysWithDictionary:record];
  return product;
}
@end

@implementation LineItem
- (NSInteger)subtotal { return self.product.price * self.quantity; }
@end

@implementation Order
+ (instancetype)orderWithCustomer:(NSString *)customer {
  Order *order = [[self alloc] init];
  order.customer = customer;
  return order;
}

- (instancetype)init {
  if ((self = [super init])) _items = [NSMutableArray array];
  return self;
}

- (void)addProduct:(Product *)product quantity:(NSInteger)quantity {
  for (LineItem *item in self.items) {
    if (item.product == product) {
      item.quantity += quantity;
      return;
    }
  }
  LineItem *item = [LineItem new];
  item.product = product;
  item.quantity = quantity;
  [self.items addObject:item];
}

- (NSInteger)total {
  NSInteger total = 0;
  for (LineItem *item in self.items) total += item.subtotal;
  return total;
}
@end

@implementation WholesaleOrder
- (NSInteger)total { return [super total] * 9 / 10; }
@end
