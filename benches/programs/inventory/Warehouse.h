#import "Model.h"

// The user info has the Order under the key "order".
extern NSString *const WarehouseDidShipOrderNotification;
// The user info has the Product under the key "product".
extern NSString *const WarehouseLowStockNotification;

@interface Warehouse : NSObject
@property(nonatomic, readonly) NSMutableDictionary<NSString *, Product *> *products;
// Ships all of `order`, or returns NO and ships nothing if a product's stock is insufficient.
- (BOOL)shipOrder:(Order *)order;
@end

// Records the orders that a warehouse ships.
@interface Ledger : NSObject
@property(nonatomic, readonly) NSMutableArray<Order *> *orders;
@property(nonatomic, readonly) NSMutableDictionary<NSString *, NSNumber *> *revenueByCustomer;
- (instancetype)initWithWarehouse:(Warehouse *)warehouse;
// Sums the line items' values for `key`, grouped by their values for `groupKeyPath`.
- (NSDictionary<NSString *, NSNumber *> *)sumKey:(NSString *)key groupedByKeyPath:(NSString *)groupKeyPath;
@end
