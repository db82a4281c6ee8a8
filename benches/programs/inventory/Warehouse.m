#import "Warehouse.h"

NSString *const WarehouseDidShipOrderNotification = @"WarehouseDidShipOrderNotification";
NSString *const WarehouseLowStockNotification = @"WarehouseLowStockNotification";

static const NSInteger LowStockThreshold = 5;

@implementation Warehouse
- (instancetype)init {
  if ((self = [super init])) _products = [NSMutableDictionary dictionary];
  return self;
}

- (BOOL)shipOrder:(Order *)order {
  for (LineItem *item in order.items)
    if (item.quantity > item.product.stockCount) return NO;
  NSNotificationCenter *center = [NSNotificationCenter defaultCenter];
  for (LineItem *item in order.items) {
    item.product.stockCount -= item.quantity;
    if (item.product.stockCount < LowStockThreshold)
      [center postNotificationName:WarehouseLowStockNotification object:self userInfo:@{@"product" : item.product}];
  }
  [center postNotificationName:WarehouseDidShipOrderNotification object:self userInfo:@{@"order" : order}];
  return YES;
}
@end

@interface NSMutableDictionary (Totals)
- (void)addAmount:(NSInteger)amount forKey:(NSString *)key;
@end

@implementation NSMutableDictionary (Totals)
- (void)addAmount:(NSInteger)amount forKey:(NSString *)key {
  self[key] = @([self[key] integerValue] + amount);
}
@end

@implementation Ledger
- (instancetype)initWithWarehouse:(Warehouse *)warehouse {
  if ((self = [super init])) {
    _orders = [NSMutableArray array];
    _revenueByCustomer = [NSMutableDictionary dictionary];
    [[NSNotificationCenter defaultCenter] addObserver:self
                                             selector:@selector(warehouseDidShipOrder:)
                                                 name:WarehouseDidShipOrderNotification
                                               object:warehouse];
  }
  return self;
}

- (void)dealloc { [[NSNotificationCenter defaultCenter] removeObserver:self]; }

- (void)warehouseDidShipOrder:(NSNotification *)notification {
  Order *order = notification.userInfo[@"order"];
  [self.orders addObject:order];
  [self.revenueByCustomer addAmount:order.total forKey:order.customer];
}

- (NSDictionary<NSString *, NSNumber *> *)sumKey:(NSString *)key groupedByKeyPath:(NSString *)groupKeyPath {
  NSMutableDictionary<NSString *, NSNumber *> *sums = [NSMutableDictionary dictionary];
  for (Order *order in self.orders)
    for (LineItem *item in order.items)
      [sums addAmount:[[item valueForKey:key] integerValue] forKey:[item valueForKeyPath:groupKeyPath]];
  return sums;
}
@end
