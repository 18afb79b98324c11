"""What every page is built from: access, navigation, forms, tables and charts."""
