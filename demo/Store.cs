// A small service with a fault of your choice, for the guides: dotnet Store.dll busy|slow|hang|crash
using System;
using System.Collections.Generic;
using System.Runtime.CompilerServices;
using System.Threading;

static class Program
{
    static void Main(string[] args)
    {
        switch (args is [var fault] ? fault : "")
        {
            case "busy":
                Repeat("pricing", Orders.Price);
                break;
            case "slow":
                Repeat("refresh", Catalog.Refresh);
                for (int i = 1; i <= 3; i++) Repeat($"search-{i}", Catalog.Search);
                break;
            case "hang":
                Repeat("orders", Orders.Place);
                Thread.Sleep(1000);
                Repeat("refunds", Refunds.Pay);
                break;
            case "crash":
                Thread.Sleep(500);
                Orders.Ship(42);
                break;
            default:
                Console.Error.WriteLine("usage: dotnet Store.dll busy|slow|hang|crash");
                Environment.Exit(2);
                break;
        }
        Thread.Sleep(Timeout.Infinite);
    }

    static void Repeat(string name, Action work) => new Thread(() => { while (true) work(); }) { Name = name }.Start();
}

static class Orders
{
    public static readonly object Stock = new(), Ledger = new();
    static readonly Dictionary<int, string> customers = new();
    static long total;

    [MethodImpl(MethodImplOptions.NoInlining)]
    public static void Price()
    {
        for (long price = 1000; price < 1100; price++) total += Prices.BestDiscount(price) + Prices.Tax(price);
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    public static void Place()
    {
        lock (Stock)
        {
            for (int item = 0; item < 20; item++) Price();
            lock (Ledger) total++;
        }
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    public static void Ship(int order)
    {
        if (!customers.ContainsKey(order)) throw new InvalidOperationException($"order {order} has no customer");
    }
}

static class Refunds
{
    static long paid;

    // Takes the two locks in the opposite order to Orders.Place.
    [MethodImpl(MethodImplOptions.NoInlining)]
    public static void Pay()
    {
        lock (Orders.Ledger)
        {
            Thread.Sleep(50);
            lock (Orders.Stock) paid++;
        }
    }
}

static class Prices
{
    [MethodImpl(MethodImplOptions.NoInlining)]
    public static long BestDiscount(long price)
    {
        long best = 0;
        for (long step = 2; step < 2000; step++)
            best = Math.Max(best, price % step);
        return best;
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    public static long Tax(long price)
    {
        long tax = 0;
        for (long band = 1; band < 400; band++)
            tax += price / band;
        return tax;
    }
}

static class Catalog
{
    static readonly object items = new();
    static long searches;

    // Holds the lock during a slow call to a supplier, for which the sleep stands.
    [MethodImpl(MethodImplOptions.NoInlining)]
    public static void Refresh()
    {
        lock (items) Thread.Sleep(400);
        Thread.Sleep(20);
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    public static void Search()
    {
        lock (items) searches++;
        Thread.Sleep(10);
    }
}
