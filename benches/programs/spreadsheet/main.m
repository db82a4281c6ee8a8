// Edits a sheet of orders, and recalculates the dependent cells after each edit.
#import "../support/program.h"
#import "Sheet.h"

enum { OrderCount = 60, SettingsRow = 0, SummaryRow = OrderCount + 1, EditsPerIteration = 20, BulkQuantity = 25 };
enum { QuantityColumn, PriceColumn, NetColumn, TaxColumn, GrossColumn, BalanceColumn, UnitCostColumn, ColumnCount };

static const Address TaxRateAddress = {SettingsRow, TaxColumn};
static const Address TotalAddress = {SummaryRow, GrossColumn};

// The inputs of one row, from which the expected results are computed.
typedef struct {
  long quantity, price, discount;
} Order;

// Counts the cells that a user interface would redraw.
@interface SheetView : Root <SheetDelegate>
@property(nonatomic) long redrawCount;
@end

@implementation SheetView
- (void)sheet:(Sheet *)sheet didChangeValueAtAddress:(Address)address { self.redrawCount++; }
@end

static id<Formula> make_constant(long number) { return [Constant constantWithNumber:number]; }
static id<Formula> make_reference(int row, int column) { return [Reference referenceWithRow:row column:column]; }

static id<Formula> make_operation(id<Formula> left, Operator kind, id<Formula> right) {
  return [Operation operationWithOperator:kind left:left right:right];
}

static id<Formula> make_percentage(id<Formula> amount, id<Formula> percent) {
  return make_operation(make_operation(amount, OperatorMultiply, percent), OperatorDivide, make_constant(100));
}

static void enter_order(Sheet *sheet, int row, Order *order, uint64_t *seed) {
  order->quantity = generate_random(seed, 50);
  order->price = 100 + generate_random(seed, 9900);
  order->discount = generate_random(seed, 30);
  id<Formula> quantity = make_reference(row, QuantityColumn);
  id<Formula> amount = make_operation(quantity, OperatorMultiply, make_reference(row, PriceColumn));
  id<Formula> discount = make_percentage(amount, make_constant(order->discount));
  id<Formula> net = [Conditional conditionalWithCondition:make_operation(quantity, OperatorGreater, make_constant(BulkQuantity))
                                               consequent:make_operation(amount, OperatorSubtract, discount)
                                              alternative:amount];
  [sheet setFormula:make_constant(order->quantity) atAddress:(Address){row, QuantityColumn}];
  [sheet setFormula:make_constant(order->price) atAddress:(Address){row, PriceColumn}];
  [sheet setFormula:net atAddress:(Address){row, NetColumn}];
}

static Sheet *create_sheet(void) {
  Sheet *sheet = [[Sheet alloc] initWithRowCount:SummaryRow + 1 columnCount:ColumnCount];
  id<Formula> taxRate = make_reference(TaxRateAddress.row, TaxRateAddress.column);
  for (int row = 1; row <= OrderCount; row++) {
    id<Formula> gross = make_reference(row, GrossColumn);
    [sheet setFormula:make_percentage(make_reference(row, NetColumn), taxRate) atAddress:(Address){row, TaxColumn}];
    [sheet setFormula:[Sum aggregateFrom:(Address){row, NetColumn} to:(Address){row, TaxColumn}]
            atAddress:(Address){row, GrossColumn}];
    [sheet setFormula:make_operation(make_reference(row - 1, BalanceColumn), OperatorAdd, gross)
            atAddress:(Address){row, BalanceColumn}];
    [sheet setFormula:make_operation(gross, OperatorDivide, make_reference(row, QuantityColumn))
            atAddress:(Address){row, UnitCostColumn}];
  }
  for (int column = QuantityColumn; column <= GrossColumn; column++) {
    Address first = {1, column}, last = {OrderCount, column};
    Aggregate *summary = column == PriceColumn ? [Maximum aggregateFrom:first to:last] : [Sum aggregateFrom:first to:last];
    [sheet setFormula:summary atAddress:(Address){SummaryRow, column}];
  }
  return sheet;
}

static void check_sheet(Sheet *sheet, const Order *orders, long taxRate) {
  long balance = 0, maximumPrice = 0;
  for (int row = 1; row <= OrderCount; row++) {
    Order order = orders[row - 1];
    long net = order.quantity * order.price;
    if (order.quantity > BulkQuantity) net -= net * order.discount / 100;
    long gross = net + net * taxRate / 100;
    balance += gross;
    if (order.price > maximumPrice) maximumPrice = order.price;
    CHECK([sheet valueAtAddress:((Address){row, BalanceColumn})].number == balance);
    Value *unitCost = [sheet valueAtAddress:(Address){row, UnitCostColumn}];
    CHECK(order.quantity ? unitCost.number == gross / order.quantity : unitCost.errorCode == ErrorCodeDivisionByZero);
  }
  CHECK([sheet valueAtAddress:TotalAddress].number == balance);
  CHECK([sheet valueAtAddress:((Address){SummaryRow, PriceColumn})].number == maximumPrice);
}

int main(int argc, char **argv) {
  long size = parse_size(argc, argv, 150);
  uint64_t seed = 1;
  Order orders[OrderCount];
  @autoreleasepool {
    SheetView *view = [SheetView new];
    Sheet *sheet = create_sheet();
    sheet.delegate = view;
    for (int index = 0; index < OrderCount; index++) enter_order(sheet, index + 1, &orders[index], &seed);
    for (long iteration = 0; iteration < size; iteration++) {
      @autoreleasepool {
        long taxRate = 5 + generate_random(&seed, 20);
        [sheet setFormula:make_constant(taxRate) atAddress:TaxRateAddress];
        [sheet recalculateCells];
        for (int editIndex = 0; editIndex < EditsPerIteration; editIndex++) {
          int index = (int)generate_random(&seed, OrderCount);
          enter_order(sheet, index + 1, &orders[index], &seed);
          [sheet recalculateCells];
        }
        check_sheet(sheet, orders, taxRate);
      }
    }
    printf("evaluations: %ld\nchanged cells: %ld\n", sheet.evaluationCount, view.redrawCount);
    printf("total: %ld\n", [sheet valueAtAddress:TotalAddress].number);

    // The total depends on the tax rate, so this edit creates a cycle. The next one removes it.
    [sheet setFormula:make_reference(TotalAddress.row, TotalAddress.column) atAddress:TaxRateAddress];
    [sheet recalculateCells];
    CHECK([sheet valueAtAddress:TotalAddress].errorCode == ErrorCodeCircularReference);
    [sheet setFormula:nil atAddress:TaxRateAddress];
    [sheet recalculateCells];
    check_sheet(sheet, orders, 0);
  }
}
