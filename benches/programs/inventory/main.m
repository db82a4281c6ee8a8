// Ships generated orders from a warehouse, restocks it on notification, and reports the sales.
#import "../support/program.h"
#import "Warehouse.h"

enum { ProductCount = 100, CustomerCount = 50, OrdersPerDay = 300, RestockCount = 40 };

@interface Store : NSObject
@property(nonatomic, readonly) Warehouse *warehouse;
@property(nonatomic, readonly) NSMutableArray<NSString *> *productCodes;
@property(nonatomic) NSInteger receivedUnitCount;
@property(nonatomic) NSInteger soldUnitCount;
@property(nonatomic) NSInteger rejectedOrderCount;
@property(nonatomic) NSInteger revenue;
@property(nonatomic) NSUInteger checksum;
- (void)simulateDay;
@end

@implementation Store {
  uint64_t _seed;
}

- (instancetype)init {
  if ((self = [super init])) {
    _warehouse = [Warehouse new];
    _productCodes = [NSMutableArray array];
    NSArray<NSString *> *categories = @[ @"books", @"clothing", @"electronics", @"garden", @"groceries", @"toys" ];
    for (int index = 0; index < ProductCount; index++) {
      Product *product = [Product productWithRecord:@{
        @"code" : [NSString stringWithFormat:@"SKU-%05d", index],
        @"category" : categories[index % categories.count],
        @"price" : @(100 + generate_random(&_seed, 5000)),
        @"stockCount" : @(RestockCount)
      }];
      _warehouse.products[product.code] = product;
      [_productCodes addObject:product.code];
      _receivedUnitCount += RestockCount;
    }
    [[NSNotificationCenter defaultCenter] addObserver:self
                                             selector:@selector(restockProduct:)
                                                 name:WarehouseLowStockNotification
                                               object:_warehouse];
  }
  return self;
}

- (void)dealloc { [[NSNotificationCenter defaultCenter] removeObserver:self]; }

- (void)restockProduct:(NSNotification *)notification {
  Product *product = notification.userInfo[@"product"];
  product.stockCount += RestockCount;
  self.receivedUnitCount += RestockCount;
}

- (Order *)generateOrder {
  long number = generate_random(&_seed, CustomerCount);
  NSString *customer = [NSString stringWithFormat:@"customer %ld", number];
  Order *order = number % 5 ? [Order orderWithCustomer:customer] : [WholesaleOrder orderWithCustomer:customer];
  for (long count = 1 + generate_random(&_seed, 5); count > 0; count--) {
    NSString *code = self.productCodes[generate_random(&_seed, ProductCount)];
    [order addProduct:self.warehouse.products[code] quantity:1 + generate_random(&_seed, 8)];
  }
  return order;
}

- (void)simulateDay {
  Ledger *ledger = [[Ledger alloc] initWithWarehouse:self.warehouse];
  NSInteger expectedRevenue = self.revenue;
  for (int index = 0; index < OrdersPerDay; index++) {
    Order *order = [self generateOrder];
    if ([self.warehouse shipOrder:order])
      expectedRevenue += order.total;
    else
      self.rejectedOrderCount++;
  }
  for (NSNumber *amount in ledger.revenueByCustomer.allValues) self.revenue += amount.integerValue;
  CHECK(self.revenue == expectedRevenue);

  NSDictionary<NSString *, NSNumber *> *units = [ledger sumKey:@"quantity" groupedByKeyPath:@"product.category"];
  for (NSString *category in units) self.soldUnitCount += units[category].integerValue;
  NSArray<Product *> *products = [self.warehouse.products.allValues sortedArrayUsingDescriptors:@[
    [NSSortDescriptor sortDescriptorWithKey:@"stockCount" ascending:YES],
    [NSSortDescriptor sortDescriptorWithKey:@"code" ascending:YES]
  ]];
  NSInteger stockCount = 0;
  for (Product *product in products) {
    stockCount += product.stockCount;
    self.checksum = (self.checksum * 31 + product.price) % 1000000007;
  }
  CHECK(stockCount + self.soldUnitCount == self.receivedUnitCount);
}
@end

int main(int argc, char **argv) {
  long size = parse_size(argc, argv, 130);
  @autoreleasepool {
    Store *store = [Store new];
    for (long day = 0; day < size; day++) {
      @autoreleasepool {
        [store simulateDay];
      }
    }
    printf("units sold: %ld\norders rejected: %ld\nrevenue: %ld\nchecksum: %lu\n", (long)store.soldUnitCount,
           (long)store.rejectedOrderCount, (long)store.revenue, (unsigned long)store.checksum);
  }
}
