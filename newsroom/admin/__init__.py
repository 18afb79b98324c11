from django.contrib import admin

from newsroom.admin import articles, audit, controls, feeds, sites
from newsroom.login import AdminLoginForm

admin.site.site_header = admin.site.site_title = "Abovefold"
admin.site.login_form = AdminLoginForm
admin.site.index_title = "Articles, slots and pins"
admin.site.enable_nav_sidebar = False  # it squeezes the lists on a laptop
